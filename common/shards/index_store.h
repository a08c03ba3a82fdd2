#pragma once

#include <optional>
#include <string>

#include "common/base/file.h"
#include "common/shards/index.h"

namespace tarmill {

/// Where indexes are looked for, besides next to their shards.
struct IndexPlaces {
  std::optional<Path> folder;  // Of indexes kept apart from the shards.
  std::optional<Path> cache;   // Where an index built on first use is kept.
};

/// `$XDG_CACHE_HOME/tarmill` or `~/.cache/tarmill`; empty for a user with no home.
[[nodiscard]] std::optional<Path> default_cache();

/// `NAME.tar.idx`, in `folder` or else beside the shard.
[[nodiscard]] Path index_path(const std::string& shard, const std::optional<Path>& folder = {});

/// An index that matches `shard`: a stored one if it can be trusted, else one built now and kept in
/// the cache. A stale or damaged one is named in a warning and left as it is.
[[nodiscard]] ShardIndex find_or_build_index(const Object& shard, const IndexPlaces& places);

}  // namespace tarmill
