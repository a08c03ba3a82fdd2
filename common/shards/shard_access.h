#pragma once

#include <memory>
#include <optional>
#include <string>

#include "common/shards/index_memory.h"
#include "common/shards/needs.h"
#include "common/storage/cache.h"
#include "common/storage/object.h"

namespace tarmill::shards {

/// Which members the indexes of open shards list.
enum class Members : std::uint8_t {
  labelled_images,  // Every index is narrowed, which saves memory.
  as_indexed,       // A narrow index will do.
  all,              // A narrow index is built anew.
};

/// How shards are read.
struct ShardAccess {
  Fields fields;
  LabelRules label_rules = LabelRules::second;
  Members members = Members::labelled_images;
  std::optional<std::string> indexes;     // A folder or URL of indexes kept apart from the shards.
  std::shared_ptr<storage::Cache> cache;  // Null for none.
  bool cache_mounts = false;              // Whether local shards' bytes are cached too.
  bool copies_remote_shards = false;      // Whether they are fetched whole, and not in ranges.
  std::shared_ptr<IndexMemory> index_memory;  // Null for no limit.
  storage::StorageOptions storage;

  /// A copy with the `members` that those needs call for.
  [[nodiscard]] ShardAccess for_needs(const Needs& needs) const {
    ShardAccess access = *this;
    access.members = needs == Needs::labelled_images() ? Members::labelled_images : Members::all;
    return access;
  }

  /// A copy for a pass over the shards, which holds no index for long enough to be worth mapping.
  [[nodiscard]] ShardAccess for_a_pass() const {
    ShardAccess access = *this;
    access.index_memory = nullptr;
    return access;
  }

  /// The cache; null if there is none, or it cannot be written.
  [[nodiscard]] storage::Cache* usable_cache() const {
    return cache && cache->folder() != nullptr ? cache.get() : nullptr;
  }
};

}  // namespace tarmill::shards
