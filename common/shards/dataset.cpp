#include "common/shards/dataset.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <unordered_map>
#include <utility>

#include "common/base/hash.h"
#include "common/base/log.h"
#include "common/base/parallel.h"
#include "common/base/progress_bar.h"

namespace tarmill {
namespace {

std::vector<Shard> open_shards(const std::vector<std::string>& names, const IndexPlaces& places,
                               const Dataset::Opener& open) {
  std::vector<Shard> shards(names.size());
  // All are opened first, so that a missing one is reported before any long scan.
  for_each_in_parallel(names.size(), file_threads(),
                       [&](std::size_t i) { shards[i].object = open(names[i]); });
  ProgressBar bar("indexing", names.size());
  for_each_in_parallel(names.size(), file_threads(), [&](std::size_t i) {
    shards[i].index = find_or_build_index(*shards[i].object, places);
    bar.advance();
  });
  return shards;
}

/// Watches labels go by, and says whether they come grouped.
class SortedLabelsTest {
 public:
  void add(std::uint32_t label) {
    if (total_++ > 0 && label == previous_) ++repeats_;
    previous_ = label;
    ++counts_[label];
  }

  [[nodiscard]] bool sorted() const {
    __uint128_t equal_pairs = 0;
    for (const auto& [label, count] : counts_) equal_pairs += __uint128_t{count} * count;
    const auto total = static_cast<double>(total_);
    const double by_chance = static_cast<double>(equal_pairs) / (total * total);
    return static_cast<double>(repeats_) / total > by_chance + (1 - by_chance) / 4;
  }

 private:
  std::unordered_map<std::uint32_t, std::uint64_t> counts_;
  std::uint32_t previous_ = 0;
  std::uint64_t repeats_ = 0;
  std::uint64_t total_ = 0;
};

}  // namespace

Dataset::Dataset(const ShardNames& names, const IndexPlaces& places, const Opener& open)
    : shards_(open_shards(names.shards, places, open)), info_{.class_names = names.classes} {
  summarise();
  const std::string skips = describe_skipped();
  if (size() == 0) {
    throw DataError(
        "{}{}: the dataset is empty{}. A sample needs a picture and a label with one "
        "name, such as x.jpg and x.cls.",
        names.shards.empty() ? "no shards" : names.shards.front(),
        names.shards.size() > 1 ? " and the other shards" : "", skips.empty() ? "" : ": " + skips);
  }
  if (!skips.empty()) log::warning("{}.", skips);
  for (const Shard& shard : shards_) {
    if (shard.index.samples.empty())
      log::warning("{}: has no usable sample.", shard.object->name());
  }
}

SampleRef Dataset::operator[](std::int64_t number) const {
  const auto end = std::ranges::upper_bound(ends_, number);
  const Shard& shard = shards_[static_cast<std::size_t>(end - ends_.begin())];
  return {.shard = &shard,
          .place = shard.index.samples.size() - static_cast<std::size_t>(*end - number)};
}

std::map<std::string_view, std::int64_t> Dataset::skipped() const {
  std::map<std::string_view, std::int64_t> counts;
  for (const Shard& shard : shards_) {
    for (const SkippedSample& sample : shard.index.skipped) ++counts[name_of(sample.reason)];
  }
  return counts;
}

std::string Dataset::skipped_in_words() const {
  std::vector<std::string> counts;
  for (const auto& [reason, count] : skipped())
    counts.push_back(fmt::format("{} {}", count, reason));
  return fmt::to_string(fmt::join(counts, ", "));
}

void Dataset::summarise() {
  SortedLabelsTest labels;
  for (const Shard& shard : shards_) {
    for (std::size_t place = 0; place < shard.index.samples.size(); ++place) {
      const SampleRecord& sample = shard.index.samples[place];
      const std::array numbers{sample.label, sample.size};
      info_.fingerprint = hash_bytes(bytes_of(shard.index.key(place)), info_.fingerprint);
      info_.fingerprint = hash_bytes(bytes_of<std::uint32_t>(numbers), info_.fingerprint);
      info_.picture_bytes += sample.size;
      labels.add(sample.label);
      if (info_.samples++ == 0 || std::cmp_greater(sample.label, info_.top_label)) {
        info_.top_label = static_cast<int>(sample.label);
        info_.top_label_shard = shard.object->name();
        info_.top_label_key = shard.index.key(place);
      }
    }
    ends_.push_back(info_.samples);
  }
  info_.sorted_by_class = size() > 0 && labels.sorted();
}

std::string Dataset::describe_skipped() const {
  const auto example = std::ranges::find_if(
      shards_, [](const Shard& shard) { return !shard.index.skipped.empty(); });
  if (example == shards_.end()) return "";
  return fmt::format("samples are skipped ({}), the first being '{}' in {}", skipped_in_words(),
                     example->index.skipped.front().key, example->object->name());
}

}  // namespace tarmill
