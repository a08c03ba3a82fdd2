#pragma once

#include <cstdint>
#include <memory>
#include <mutex>
#include <vector>

#include "common/base/random.h"

namespace tarmill::order {

/// How the order trades randomness for larger reads and a smaller cache.
struct Shuffle {
  /// How many neighbouring samples form a run. They are used in successive steps, so that one read
  /// fetches them. 1 is a uniform shuffle; more makes reads larger and needs more memory.
  int run = 1;
  /// How many runs are walked side by side. If this is the global batch size, no two samples of a
  /// step share a run.
  int width = 1;
  /// How many shards are in use together; 0 for all. Fewer need a smaller cache, and mix less.
  int shards = 0;
};

/// A stretch of positions, and the shards that its samples come from.
struct ShardGroup {
  std::int64_t first = 0;
  std::int64_t end = 0;
  std::vector<std::size_t> shards;  // Without those that have no sample.
};

/// The endless stream of one source: a pure function from a position to a sample's number.
/// Every epoch is a permutation. docs/order.md gives the definition, which must never change.
/// Any thread may call it.
class SampleOrder {
 public:
  /// `ends` has one past the number of each shard's last sample. Requires at least one sample.
  SampleOrder(std::vector<std::int64_t> ends, RngKey key, Shuffle shuffle);

  /// Takes the same time at any position >= 0.
  [[nodiscard]] std::int64_t sample_at(std::int64_t position) const;

  /// The group of shards that is in use at `position`. Without groups, it is the whole epoch.
  [[nodiscard]] ShardGroup group_at(std::int64_t position) const;

 private:
  /// The shards of one epoch, end to end in the order drawn for it.
  struct ShardOrder {
    std::int64_t epoch = 0;
    /// Each shard's offset in the epoch, and then the epoch's end.
    std::vector<std::int64_t> starts;
    std::vector<std::size_t> shards;  // Each shard's index in the dataset.

    /// The index, in this order, of the shard at an offset in the epoch.
    [[nodiscard]] std::size_t index_at(std::int64_t offset) const;
  };

  [[nodiscard]] bool has_groups() const {
    return shuffle_.shards > 0 && shuffle_.shards < std::ssize(ends_);
  }
  [[nodiscard]] std::int64_t first_sample_of(std::size_t shard) const {
    return shard == 0 ? 0 : ends_[shard - 1];
  }

  /// The value at `offset` in a shuffle, by runs, of 0 … count - 1.
  [[nodiscard]] std::int64_t permuted(std::int64_t offset, std::int64_t count, RngKey key) const;
  [[nodiscard]] std::shared_ptr<const ShardOrder> shard_order_of(std::int64_t epoch) const;

  const std::vector<std::int64_t> ends_;
  const RngKey key_;
  const Shuffle shuffle_;

  mutable std::mutex mutex_;
  mutable std::vector<std::shared_ptr<const ShardOrder>> shard_orders_;  // The latest few.
};

}  // namespace tarmill::order
