#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "common/order/mix_order.h"
#include "common/shards/catalogue.h"
#include "common/shards/lazy_shards.h"
#include "common/shards/shard_set.h"

namespace tarmill::shards {

/// The samples of some shards that have what is needed, numbered from 0. Any thread may use it.
///
/// A dataset has one source, or several end to end. Either all shards of a source are open, or it
/// is *lazy*: a catalogue numbers its samples, and a shard is open only while somebody holds it.
class Dataset {
 public:
  /// Requires that `shards` list all members, unless only labelled images are needed. Takes the
  /// `chosen` among each shard's usable samples, or all if there are no sets. Throws `DataError` if
  /// that leaves no sample.
  Dataset(std::shared_ptr<const ShardSet> shards, Needs needs, std::vector<SampleSet> chosen = {});
  /// Opens all the shards, for these needs alone.
  Dataset(const ShardNames& names, const ShardAccess& access,
          const Needs& needs = Needs::labelled_images());
  /// A lazy dataset. Sizes are estimated from `example`, an open shard with a usable sample.
  Dataset(Catalogue catalogue, Needs needs, std::unique_ptr<LazyShards> shards,
          std::shared_ptr<const SelectedShard> example);

  struct Ingredient {
    std::shared_ptr<const Dataset> dataset;  // Of one source.
    std::vector<std::int32_t> labels;        // The new value of each label; empty to keep them.
    order::Sampling sampling;
  };
  /// A mix of datasets with the same needs, which `catalogue` describes.
  Dataset(Catalogue catalogue, std::span<const Ingredient> ingredients);

  [[nodiscard]] bool is_lazy() const { return !lazy_sources().empty(); }
  /// The indexes of the lazy sources.
  [[nodiscard]] std::vector<std::size_t> lazy_sources() const;
  /// Requires one source, which is not lazy.
  [[nodiscard]] const std::vector<Shard>& shards() const { return sources_.front().set->shards(); }
  [[nodiscard]] const Needs& needs() const { return needs_; }
  [[nodiscard]] const DatasetInfo& info() const { return catalogue_.info; }
  [[nodiscard]] const Skipped& skipped() const { return catalogue_.skipped; }
  [[nodiscard]] std::int64_t size() const { return info().samples; }
  /// One past the number of each shard's last sample.
  [[nodiscard]] const std::vector<std::int64_t>& ends() const { return ends_; }
  [[nodiscard]] std::vector<order::MixSource> sources_to_mix() const;

  /// Waits for the sample's shard to open. Requires 0 <= number < size().
  [[nodiscard]] SampleRef operator[](std::int64_t number) const;
  /// Like `[]`, but empty where that would wait.
  [[nodiscard]] std::optional<SampleRef> find(std::int64_t number) const;
  /// Opens a shard, which stays open while the result is held.
  [[nodiscard]] std::shared_ptr<const SelectedShard> open(std::size_t shard,
                                                          const std::stop_token& stop = {}) const;

  struct Range {
    std::int64_t first = 0;
    std::int64_t end = 0;
  };
  [[nodiscard]] std::size_t shard_of(std::int64_t number) const;
  /// The index of the source that a shard belongs to.
  [[nodiscard]] std::size_t source_of(std::size_t shard) const;
  /// The numbers of a shard's samples.
  [[nodiscard]] Range numbers_in(std::size_t shard) const {
    return {.first = shard == 0 ? 0 : ends_[shard - 1], .end = ends_[shard]};
  }

  /// A few samples whose shards stay open, by which to judge the usual sizes.
  [[nodiscard]] std::span<const SampleRef> examples() const { return examples_; }
  /// The bytes that are read of a sample, and their mean and maximum over the stream.
  [[nodiscard]] std::uint64_t needed_bytes(const SampleRef& sample) const;
  [[nodiscard]] std::uint64_t mean_needed_bytes() const {
    return info().needed_bytes / static_cast<std::uint64_t>(size());
  }
  [[nodiscard]] std::uint64_t most_needed_bytes() const { return most_needed_bytes_; }

  /// Warns if a shuffle over `shards_at_once` (0 for all) would fetch whole shards again and again.
  void check_room_for(int shards_at_once) const;

 private:
  struct Source {
    std::size_t first_shard = 0;
    std::size_t shard_count = 0;
    std::shared_ptr<const ShardSet> set;  // Exactly one of these two is null.
    std::shared_ptr<LazyShards> lazy;
    /// The shards that stay open: all of them, or a lazy source's example.
    std::vector<std::shared_ptr<const SelectedShard>> kept;
    std::vector<std::int32_t> labels;
    order::Sampling sampling;
  };

  void finish_source();
  void judge_sizes();
  void warn_of_gaps() const;
  [[nodiscard]] SampleRef sample_in(const SelectedShard& open, std::size_t shard,
                                    std::int64_t number) const;

  Needs needs_;
  Catalogue catalogue_;
  std::vector<Source> sources_;
  std::vector<std::int64_t> ends_;
  std::vector<SampleRef> examples_;
  std::uint64_t most_needed_bytes_ = 0;
};

/// Throws the `DataError` for a dataset with no usable sample. `shards` are those that were seen.
[[noreturn]] void throw_empty(std::span<const Shard> shards, const Skipped& skipped,
                              const Needs& needs);

}  // namespace tarmill::shards
