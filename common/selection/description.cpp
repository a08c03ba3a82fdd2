#include "common/selection/description.h"

#include <fmt/ranges.h>

#include <vector>

#include "common/base/log.h"
#include "common/base/text.h"

namespace tarmill::selection {
namespace {

// Three significant digits, and no exponent for a large number.
std::string rounded(double number) {
  return number >= 100 ? fmt::format("{:.0f}", number) : fmt::format("{:.3g}", number);
}

}  // namespace

std::string describe_rules(const shards::DatasetInfo& dataset) {
  std::vector<std::string> sources;
  sources.reserve(dataset.sources.size());
  for (const shards::SourceSummary& source : dataset.sources) {
    sources.push_back(source.lists.empty()
                          ? source.rules
                          : fmt::format("{} (list to {})", source.rules, source.lists));
  }
  return fmt::to_string(fmt::join(sources, ", "));
}

void announce_passes(const shards::DatasetInfo& dataset, std::optional<std::int64_t> length) {
  if (!length && dataset.sources.size() == 1 && dataset.sources[0].most_passes == 0) return;
  for (std::size_t i = 0; i < dataset.sources.size(); ++i) {
    const shards::SourceSummary& source = dataset.sources[i];
    const double passes = static_cast<double>(length.value_or(dataset.samples)) * source.share /
                          static_cast<double>(source.samples);
    std::string line = fmt::format("source {}, {}: {}, {}% of the stream, {} {} {}", i, source.name,
                                   count_of(source.samples, "sample"), rounded(100 * source.share),
                                   rounded(passes), rounded(passes) == "1" ? "pass" : "passes",
                                   length ? "in the run" : "an epoch");
    if (source.most_passes > 0)
      line += fmt::format(", and {} over its smallest class", rounded(passes * source.most_passes));
    log::info("{}", line);
  }
}

}  // namespace tarmill::selection
