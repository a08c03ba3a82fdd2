#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <unordered_map>

#include "common/shards/dataset_info.h"
#include "common/shards/selected_shard.h"

namespace tarmill::shards {

/// What a pass over the indexes of a dataset finds out. Whoever has it need not open any shard
/// before the order reaches it.
struct Catalogue {
  DatasetInfo info;  // Without class names, and without `needed_bytes`.
  Skipped skipped;
};

/// A dataset's fingerprint at the end of `shard`, given that at its start.
[[nodiscard]] std::uint64_t fingerprint_after(std::uint64_t fingerprint, const SelectedShard& shard,
                                              const Needs& needs);

/// `DatasetInfo::layout` for these shards.
[[nodiscard]] std::uint64_t layout_of(std::span<const ShardSummary> shards);

/// Makes a catalogue from the shards in order, and keeps none of them.
class CatalogueBuilder {
 public:
  explicit CatalogueBuilder(Needs needs) : needs_(std::move(needs)) {}

  void add(const SelectedShard& shard);
  [[nodiscard]] Catalogue finish() &&;

 private:
  void add_labels(const SelectedShard& shard);
  [[nodiscard]] bool labels_come_grouped() const;

  Needs needs_;
  Catalogue catalogue_{.info = {.top_label = -1}};
  std::unordered_map<std::int32_t, std::uint64_t> label_counts_;
  std::int32_t previous_label_ = -1;
  std::uint64_t repeated_labels_ = 0;  // How many labels equal the one before.
};

/// The catalogue that published `counts` stand for, which says nothing of labels.
[[nodiscard]] Catalogue catalogue_of_counts(std::span<const std::string> shards,
                                            std::span<const std::int64_t> counts);
/// Fills in what `info` says of labels, going by one of its shards.
void judge_labels_by(const SelectedShard& example, const Needs& needs, DatasetInfo& info);

}  // namespace tarmill::shards
