#include "common/shards/catalogue.h"

#include <array>
#include <utility>
#include <vector>

#include "common/base/hash.h"
#include "common/storage/location.h"

namespace tarmill::shards {

// Labelled images are known by their image's size, and other samples by that of all their members,
// so that a further output changes the fingerprint only if it changes the samples.
std::uint64_t fingerprint_after(std::uint64_t fingerprint, const SelectedShard& shard,
                                const Needs& needs) {
  const bool only_image = needs == Needs::labelled_images();
  const ShardIndex& index = shard.shard().index;
  for (std::int64_t number = 0; number < shard.size(); ++number) {
    const std::size_t sample = shard.index_of(number);
    std::uint32_t size = 0;
    if (only_image) {
      size = index.find(sample, {})->size;
    } else {
      for (const MemberRecord& member : index.members_of(sample)) size += member.size;
    }
    const std::array numbers{static_cast<std::uint32_t>(index.samples[sample].label), size};
    fingerprint = hash_bytes(bytes_of<std::uint32_t>(numbers),
                             hash_bytes(bytes_of(index.key(sample)), fingerprint));
  }
  return fingerprint;
}

std::uint64_t layout_of(std::span<const ShardSummary> shards) {
  return hash_bytes(bytes_of<std::int64_t>(ends_of(shards)));
}

void CatalogueBuilder::add(const SelectedShard& shard) {
  DatasetInfo& info = catalogue_.info;
  info.samples += shard.size();
  info.fingerprint = fingerprint_after(info.fingerprint, shard, needs_);
  info.shards.push_back({.name = storage::filename_of(shard.shard().object->name()),
                         .samples = shard.size(),
                         .fingerprint = info.fingerprint});
  const ShardSignature& signature = shard.shard().index.signature;
  info.shards_signature = hash_bytes(
      bytes_of<std::uint64_t>(std::array{signature.size, signature.probe}), info.shards_signature);
  catalogue_.skipped.add(shard.skipped());
  add_labels(shard);
}

void CatalogueBuilder::add_labels(const SelectedShard& shard) {
  DatasetInfo& info = catalogue_.info;
  const ShardIndex& index = shard.shard().index;
  for (std::int64_t number = 0; number < shard.size(); ++number) {
    const std::int32_t label = index.samples[shard.index_of(number)].label;
    if (label < 0) continue;
    if (std::exchange(previous_label_, label) == label) ++repeated_labels_;
    ++label_counts_[label];
    if (label <= info.top_label) continue;
    info.top_label = label;
    info.top_label_shard = shard.shard().object->name();
    info.top_label_key = index.key(shard.index_of(number));
  }
}

bool CatalogueBuilder::labels_come_grouped() const {
  std::uint64_t labels = 0;
  __uint128_t equal_pairs = 0;
  for (const auto& [label, count] : label_counts_) {
    labels += count;
    equal_pairs += __uint128_t{count} * count;
  }
  if (labels == 0) return false;
  const auto total = static_cast<double>(labels);
  const double by_chance = static_cast<double>(equal_pairs) / (total * total);
  return static_cast<double>(repeated_labels_) / total > by_chance + (1 - by_chance) / 4;
}

Catalogue CatalogueBuilder::finish() && {
  DatasetInfo& info = catalogue_.info;
  info.layout = layout_of(info.shards);
  info.sorted_by_class = labels_come_grouped();
  info.shards_signature |= 1U;
  return std::move(catalogue_);
}

Catalogue catalogue_of_counts(std::span<const std::string> shards,
                              std::span<const std::int64_t> counts) {
  DatasetInfo info{.is_counted = true};
  for (std::size_t i = 0; i < shards.size(); ++i) {
    std::string name = storage::filename_of(shards[i]);
    info.samples += counts[i];
    info.fingerprint =
        hash_bytes(bytes_of(counts.subspan(i, 1)), hash_bytes(bytes_of(name), info.fingerprint));
    info.shards.push_back(
        {.name = std::move(name), .samples = counts[i], .fingerprint = info.fingerprint});
  }
  info.layout = layout_of(info.shards);
  info.shards_signature = info.fingerprint | 1U;
  return {.info = std::move(info)};
}

void judge_labels_by(const SelectedShard& example, const Needs& needs, DatasetInfo& info) {
  CatalogueBuilder builder(needs);
  builder.add(example);
  const DatasetInfo seen = std::move(builder).finish().info;
  info.top_label = seen.top_label;
  info.top_label_shard = seen.top_label_shard;
  info.top_label_key = seen.top_label_key;
  // A shard of a sorted dataset may hold a single class, which is no grouping in itself.
  bool has_one_class = seen.top_label >= 0;
  for (std::int64_t i = 0; i < example.size() && has_one_class; ++i)
    has_one_class = example[i].label() == seen.top_label;
  info.sorted_by_class = seen.sorted_by_class || has_one_class;
}

}  // namespace tarmill::shards
