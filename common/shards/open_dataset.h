#pragma once

#include <memory>
#include <optional>

#include "common/shards/dataset.h"

namespace tarmill::shards {

/// What decides whether a dataset's shards are opened only as the order reaches them.
struct OpeningRules {
  int shards_at_once = 0;  // The size of the shuffle's groups; 0 for all.
  /// Whether to number the samples by published counts. If this is empty, they are used where they
  /// save fetching all the shards.
  std::optional<bool> counts;
  bool needs_classes = false;  // Whether the number of classes must be known at the start.
};

/// Opens a dataset in the cheapest way that the rules allow:
///
/// - With all its shards open, if the order needs them all at once.
/// - Else lazily, by a prepared catalogue, by published counts, by the cache's catalogue, or by one
///   that a pass over the shards makes, in that order.
///
/// Only counts can change the samples' numbers, and the cache has no say in whether they are used.
[[nodiscard]] std::shared_ptr<const Dataset> open_dataset(const ShardNames& names,
                                                          const ShardAccess& access,
                                                          const Needs& needs,
                                                          const OpeningRules& rules);

}  // namespace tarmill::shards
