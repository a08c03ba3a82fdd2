#pragma once

#include <optional>
#include <span>
#include <string>

#include "common/shards/catalogue_file.h"
#include "common/shards/shard_finder.h"

/// Catalogues that `shardtool` prepared, and those that a first start left in the cache.
namespace tarmill::shards {

/// Writes the catalogues of the `datasets`, whose shards have been indexed, into `folder`.
void write_catalogues(const Path& folder, std::span<const ShardNames> datasets, ShardAccess access);

/// Where the catalogue of one dataset may be.
class CatalogueStore {
 public:
  /// Looks at the time and size of every local shard, so that no catalogue is trusted once one has
  /// changed. The arguments must outlive the store.
  CatalogueStore(const ShardNames& names, const ShardAccess& access, const Needs& needs);

  struct Found {
    std::string name;  // The file's.
    Catalogue catalogue;
  };
  /// The catalogue in `access.indexes` or beside the shards; empty if neither serves.
  [[nodiscard]] std::optional<Found> prepared() const;
  [[nodiscard]] std::optional<Found> cached() const;

  /// Puts `catalogue` in the cache, if there is one.
  void keep(const Catalogue& catalogue) const;
  /// Waits until no other process of the machine is making this catalogue.
  [[nodiscard]] std::optional<storage::CacheFolder::Lock> lock() const;
  [[nodiscard]] const storage::CacheEntry& cache_entry() const { return entry_; }

 private:
  [[nodiscard]] std::optional<Found> prepared_in(const std::string& folder) const;

  const ShardNames& names_;
  const ShardAccess& access_;
  const Needs& needs_;
  std::int64_t newest_shard_ns_ = 0;  // When a local shard was last modified.
  storage::CacheEntry entry_;
};

}  // namespace tarmill::shards
