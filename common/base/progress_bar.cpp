#include "common/base/progress_bar.h"

#include <algorithm>
#include <utility>

#include "common/base/log.h"
#include "common/base/text.h"

namespace tarmill {

ProgressBar::ProgressBar(std::string title, std::uint64_t total)
    : title_(std::move(title)), total_(std::max<std::uint64_t>(total, 1)) {
  draw();
}

ProgressBar::~ProgressBar() { log::show_live(""); }

void ProgressBar::advance(std::uint64_t amount) {
  if (!log::is_live()) return;
  const std::scoped_lock lock(mutex_);
  done_ = std::min(done_ + amount, total_);
  if (since_drawn_.seconds() < 0.1) return;
  since_drawn_.restart();
  draw();
}

void ProgressBar::draw() const {
  constexpr int kWidth = 30;
  const double share = static_cast<double>(done_) / static_cast<double>(total_);
  const std::string filled(static_cast<std::size_t>(share * kWidth), '#');
  const std::string left =
      done_ == 0 ? "" : format_duration(since_start_.seconds() * (1 - share) / share) + " left";
  log::show_live(
      fmt::format("{} [{:.<{}}] {:3.0f}%  {}", title_, filled, kWidth, share * 100, left));
}

}  // namespace tarmill
