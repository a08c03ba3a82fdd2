#include "loader/server/served_split.h"

#include <algorithm>

#include "common/base/clock.h"

namespace tarmill::loader::server {
namespace {

template <class T>
bool has_result(const std::shared_future<T>& future) {
  return future.wait_for(Seconds(0)) == std::future_status::ready;
}

}  // namespace

ServedSplit::ServedSplit(std::unique_ptr<selection::Sources> sources, const shards::Needs& needs,
                         const shards::OpeningRules& rules)
    : sources_(std::move(sources)), rules_(rules), own_(sources_->open(needs, rules_)) {
  rules_.counts = own_->info().is_counted;
}

bool ServedSplit::is_ready(const shards::Needs& needs) {
  return needs == own_->needs() || has_result(opening_for(needs).dataset);
}

std::shared_ptr<const shards::Dataset> ServedSplit::dataset(const shards::Needs& needs) {
  if (needs == own_->needs()) return own_;
  try {
    return opening_for(needs).dataset.get();
  } catch (const DataError&) {
    throw;
  } catch (const Error&) {
    openings_.pop_front();  // Storage or credentials may have recovered by the next request.
    throw;
  }
}

ServedSplit::Opening& ServedSplit::opening_for(const shards::Needs& needs) {
  constexpr std::size_t kMaxOpenings = 16;
  const auto known = std::ranges::find(openings_, needs, &Opening::needs);
  if (known != openings_.end()) {
    openings_.splice(openings_.begin(), openings_, known);
    return openings_.front();
  }
  if (openings_.size() == kMaxOpenings) {
    if (!has_result(openings_.back().dataset))
      throw UsageError("the loader is busy with {} other choices of outputs.", kMaxOpenings);
    openings_.pop_back();
  }
  const auto open = [this, needs] { return sources_->open(needs, rules_); };
  return openings_.emplace_front(
      Opening{.needs = needs, .dataset = std::async(std::launch::async, open)});
}

}  // namespace tarmill::loader::server
