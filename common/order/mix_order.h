#pragma once

#include <cstdint>
#include <deque>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "common/order/balanced_order.h"
#include "common/order/sample_order.h"

namespace tarmill::order {

/// How a source is drawn from.
struct Sampling {
  std::uint64_t weight = 1;                // As from `whole_weights`.
  std::shared_ptr<const Classes> classes;  // Null unless the source is balanced.
};

struct MixSource {
  std::vector<std::int64_t> ends;  // As for `SampleOrder`.
  Sampling sampling;
};

/// The training stream of one or more sources, whose samples and shards are numbered end to end.
/// Each source has an order of its own, whose positions are called its *draws*. One source that is
/// not balanced gives its `SampleOrder`. Any thread may call it.
class MixOrder {
 public:
  MixOrder(std::span<const MixSource> sources, std::uint64_t seed, Shuffle shuffle);

  [[nodiscard]] std::int64_t sample_at(std::int64_t position) const;
  /// The sample that stands at `position` once `attempt` + 1 samples have turned out bad there. It
  /// is from the same source.
  [[nodiscard]] std::int64_t substitute_at(std::int64_t position, int attempt) const;

  [[nodiscard]] std::int64_t draws_before(std::size_t source, std::int64_t position) const {
    return interleaving_.draws_before(source, position);
  }
  /// The group of shards that a source uses at one of its draws. Requires that it is not balanced.
  [[nodiscard]] ShardGroup group_at(std::size_t source, std::int64_t draw) const;

 private:
  struct SourceOrder {
    SourceOrder(const MixSource& source, RngKey key, Shuffle shuffle);

    std::int64_t first_sample = 0;
    std::size_t first_shard = 0;
    std::int64_t samples;
    SampleOrder shuffled;
    std::optional<BalancedOrder> balanced;  // Replaces `shuffled`.
  };

  RngKey substitute_key_;
  bool has_groups_;
  Interleaving interleaving_;
  std::deque<SourceOrder> sources_;
};

}  // namespace tarmill::order
