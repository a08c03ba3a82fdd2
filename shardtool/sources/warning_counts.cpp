#include "shardtool/sources/warning_counts.h"

#include <fmt/ranges.h>

#include "common/base/log.h"
#include "common/base/text.h"

namespace tarmill::shardtool::sources {

void WarningCounts::note(const std::string& remark, const std::string& example,
                         std::string_view noun) {
  constexpr std::size_t kMaxExamples = 3;
  Count& count = counts_[remark];
  if (count.things++ == 0) count.noun = noun;
  count.examples.insert(example);
  if (count.examples.size() > kMaxExamples) count.examples.erase(std::prev(count.examples.end()));
}

void WarningCounts::warn() const {
  for (const auto& [remark, count] : counts_) {
    log::warning("{} {} {}, such as {}", count_of(count.things, count.noun),
                 count.things == 1 ? "is" : "are", remark, fmt::join(count.examples, ", "));
  }
}

}  // namespace tarmill::shardtool::sources
