#include "shardtool/commands/source_report.h"

#include <fmt/ranges.h>

#include <algorithm>

#include "common/base/log.h"
#include "common/base/text.h"
#include "shardtool/sources/classes.h"

namespace tarmill::shardtool::commands {
namespace {

// As in "10 classes" or "no classes, 5 captions and 5 .json files".
std::string describe_contents(const sources::Source& source) {
  std::vector<std::string> parts{
      source.classes.empty() ? "no classes" : count_of(std::ssize(source.classes), "class")};
  const auto add_count = [&](std::string_view field, std::string_view noun) {
    const auto has_it = [&](const sources::SourceSample& sample) {
      return sample.annotations.has(field);
    };
    const auto count = std::ranges::count_if(source.samples.train, has_it) +
                       std::ranges::count_if(source.samples.val, has_it);
    if (count > 0) parts.push_back(count_of(count, noun));
  };
  add_count(sources::kCaptionField, "caption");
  add_count(sources::kJsonField, ".json file");
  if (parts.size() == 1) return parts.front();
  return fmt::format("{} and {}", fmt::join(parts.begin(), parts.end() - 1, ", "), parts.back());
}

std::vector<std::int64_t> count_images(const sources::Source& source) {
  if (source.has_label_lists()) return source.list_counts;
  auto counts = sources::count_labels(source.samples.train, source.classes.size());
  std::ranges::transform(counts, sources::count_labels(source.samples.val, source.classes.size()),
                         counts.begin(), std::plus());
  return counts;
}

}  // namespace

void describe_source(const std::string& name, const sources::Source& source) {
  constexpr std::size_t kClassesShown = 10;
  log::info("{}: {}, with {}", name, source.layout, describe_contents(source));
  if (source.classes.empty()) return;
  const std::vector<std::int64_t> counts = count_images(source);
  std::vector<std::string> entries;
  for (std::size_t label = 0; label < source.classes.size(); ++label) {
    if (counts[label] > 0)
      entries.push_back(
          fmt::format("{} '{}' ({})", label, source.classes[label], format_count(counts[label])));
  }
  const std::size_t shown = std::min(entries.size(), kClassesShown);
  log::info("labels, classes and images: {}{}", fmt::join(std::span(entries).first(shown), ", "),
            shown < entries.size() ? fmt::format(" and {} more", entries.size() - shown) : "");
}

void warn_about_classes(const sources::Source& source) {
  for (const std::string& doubt : source.doubts) log::warning("{}", doubt);
  if (!source.has_single_labels()) return;
  for (const shards::Split split : shards::kSplits) {
    std::vector<bool> present(source.classes.size());
    for (const sources::SourceSample& sample : source.samples[split]) present[sample.label] = true;
    const auto lacking = std::ranges::count(present, false);
    if (source.samples[split].empty() || lacking == 0) continue;
    log::warning("{} of the {} classes {} no {} images, such as '{}'.", lacking, present.size(),
                 lacking == 1 ? "has" : "have",
                 split == shards::Split::train ? "training" : "validation",
                 source.classes[static_cast<std::size_t>(std::ranges::find(present, false) -
                                                         present.begin())]);
  }
  if (source.classes.size() == 1) {
    log::warning(
        "the only class is '{}'. If that folder holds the classes, pack it instead. If there are "
        "none, add --classes none.",
        source.classes.front());
  }
}

}  // namespace tarmill::shardtool::commands
