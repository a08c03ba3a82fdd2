#pragma once

#include <memory>
#include <optional>
#include <utility>

#include "common/shards/dataset.h"
#include "common/shards/selection.h"

namespace tarmill::shards {

/// What decides whether a dataset's shards are opened only as the order reaches them.
struct OpeningRules {
  int shards_at_once = 0;  // The size of the shuffle's groups; 0 for all.
  /// Whether to number the samples by published counts. If this is empty, they are used where they
  /// save fetching all the shards.
  std::optional<bool> counts;
  bool needs_classes = false;  // Whether the number of classes must be known at the start.

  /// Whether a dataset of that many shards is opened lazily.
  [[nodiscard]] bool are_lazy_for(std::size_t shards) const {
    return counts == true || (shards_at_once > 0 && std::cmp_less(shards_at_once, shards));
  }
};

/// Opens a lazy dataset in the cheapest way that the rules allow: by a prepared catalogue, by
/// published counts, by the cache's catalogue, or by one that a pass over the shards makes, in that
/// order.
///
/// Only counts can change the samples' numbers, and the cache has no say in whether they are used.
[[nodiscard]] std::shared_ptr<const Dataset> open_lazily(const ShardNames& names,
                                                         const ShardAccess& access,
                                                         const Needs& needs,
                                                         const OpeningRules& rules);

/// A shard has changed since a catalogue or a selection was made.
class StaleCatalogue : public DataError {
  using DataError::DataError;
};

/// Opens a selection lazily. A shard that turns out to have changed removes the selection's `entry`
/// from the cache, and throws `StaleCatalogue`.
[[nodiscard]] std::shared_ptr<const Dataset> open_lazily(const ShardNames& names,
                                                         const ShardAccess& access,
                                                         const Needs& needs, Selection selection,
                                                         const storage::CacheEntry& entry);

}  // namespace tarmill::shards
