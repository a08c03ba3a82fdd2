#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <string_view>
#include <vector>

#include "common/shards/dataset_info.h"
#include "common/shards/shard_set.h"

namespace tarmill::shards {

/// One sample of a dataset. Valid as long as the dataset is.
struct SampleRef {
  const Shard* shard = nullptr;
  std::size_t index_in_shard = 0;  // The index among all the samples that the shard's index lists.

  [[nodiscard]] std::string_view key() const { return shard->index.key(index_in_shard); }
  /// The label `auto`; negative if the sample has none.
  [[nodiscard]] std::int32_t label() const { return shard->index.samples[index_in_shard].label; }
  /// See `ShardIndex::find`.
  [[nodiscard]] const MemberRecord* find(const FieldChoice& choice = {}) const {
    return shard->index.find(index_in_shard, choice);
  }
  [[nodiscard]] const std::string& shard_name() const { return shard->object->name(); }
};

/// The samples of some shards that have what is needed, numbered from 0. Immutable, so any thread
/// may use it.
class Dataset {
 public:
  /// Requires that `shards` list all members, unless only labelled images are needed. Throws
  /// `DataError` if no sample is usable.
  Dataset(std::shared_ptr<const ShardSet> shards, Needs needs);
  /// Opens the shards for these needs alone.
  Dataset(const ShardNames& names, const ShardAccess& access,
          const Needs& needs = Needs::labelled_images());

  [[nodiscard]] const std::shared_ptr<const ShardSet>& shard_set() const { return shard_set_; }
  [[nodiscard]] const std::vector<Shard>& shards() const { return shard_set_->shards(); }
  [[nodiscard]] const Needs& needs() const { return needs_; }
  [[nodiscard]] const DatasetInfo& info() const { return info_; }
  [[nodiscard]] std::int64_t size() const { return info_.samples; }
  /// One past the number of each shard's last sample.
  [[nodiscard]] const std::vector<std::int64_t>& ends() const { return ends_; }

  /// Requires 0 <= number < size().
  [[nodiscard]] SampleRef operator[](std::int64_t number) const;

  struct Range {
    std::int64_t first = 0;
    std::int64_t end = 0;
  };
  /// The numbers of the samples that are in the same shard as `number`.
  [[nodiscard]] Range shard_around(std::int64_t number) const;

  /// The bytes that are read of a sample, and their mean and maximum over the dataset.
  [[nodiscard]] std::uint64_t needed_bytes(SampleRef sample) const;
  [[nodiscard]] std::uint64_t mean_needed_bytes() const {
    return info_.needed_bytes / static_cast<std::uint64_t>(size());
  }
  [[nodiscard]] std::uint64_t most_needed_bytes() const { return most_needed_bytes_; }

  /// How many samples were skipped, by reason.
  [[nodiscard]] const std::map<std::string, std::int64_t>& skipped() const { return skipped_; }
  /// The counts of `skipped` as text, such as "2 no_label, 1 no_image"; empty if none was skipped.
  [[nodiscard]] std::string skipped_in_words() const;

 private:
  [[nodiscard]] SampleRef usable_sample(std::size_t shard, std::int64_t number_in_shard) const;
  void select_from(const Shard& shard);
  void summarise();
  void warn_of_gaps() const;
  [[noreturn]] void throw_empty() const;
  [[nodiscard]] std::string describe_skipped() const;

  std::shared_ptr<const ShardSet> shard_set_;
  Needs needs_;
  std::vector<std::int64_t> ends_;
  /// The indexes of each shard's usable samples. Empty for a shard whose samples are all usable.
  std::vector<std::vector<std::uint32_t>> usable_;
  std::map<std::string, std::int64_t> skipped_;
  std::string first_skipped_;
  DatasetInfo info_;
  std::uint64_t most_needed_bytes_ = 0;
};

}  // namespace tarmill::shards
