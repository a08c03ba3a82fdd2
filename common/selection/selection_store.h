#pragma once

#include <optional>
#include <vector>

#include "common/selection/filter.h"
#include "common/shards/selection.h"
#include "common/shards/shard_access.h"
#include "common/shards/shard_finder.h"

namespace tarmill::selection {

struct NotedSelection {
  shards::Selection selection;
  std::vector<Note> notes;
};

/// The cache's entry for one selection. Without a cache, it keeps nothing.
class SelectionStore {
 public:
  /// `rules` is a hash of all that chooses among the usable samples.
  SelectionStore(const shards::ShardNames& names, const shards::ShardAccess& access,
                 const shards::Needs& needs, std::uint64_t rules);

  [[nodiscard]] const storage::CacheEntry& entry() const { return entry_; }

  /// Empty if the entry is absent or damaged.
  [[nodiscard]] std::optional<NotedSelection> load() const;
  void keep(const NotedSelection& noted) const;
  /// Waits until no other process of the machine is working this selection out.
  [[nodiscard]] std::optional<storage::CacheFolder::Lock> lock() const;

 private:
  storage::Cache* cache_;
  std::stop_token stop_;
  storage::CacheEntry entry_;
};

}  // namespace tarmill::selection
