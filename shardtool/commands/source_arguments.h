#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "common/selection/source.h"
#include "common/shards/shard_access.h"

namespace tarmill::shardtool::commands {

/// The sources that a command's SHARDS stand for. An argument is shards, or the YAML of a source or
/// of a list of them. Arguments that are all shards make one source.
[[nodiscard]] std::vector<selection::Source> sources_named_by(
    std::span<const std::string> arguments);

/// Reads shards through the default cache.
[[nodiscard]] shards::ShardAccess cached_access(const shards::Fields& fields,
                                                const std::optional<std::string>& indexes);

}  // namespace tarmill::shardtool::commands
