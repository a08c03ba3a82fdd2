#pragma once

#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

#include "common/shards/shard_access.h"
#include "common/shards/shard_finder.h"

/// The number of samples in each shard, as the dataset's publisher gives it beside the shards: in
/// timm's `_info.json`, open_clip's `sizes.json`, or img2dataset's `NNNNN_stats.json`.
namespace tarmill::shards {

inline constexpr std::string_view kCountFiles = "_info.json, sizes.json or NNNNN_stats.json";

/// The count of each shard; empty unless all have one. Throws `DataError` for a file that is not
/// what its name says.
[[nodiscard]] std::optional<std::vector<std::int64_t>> published_counts(const ShardNames& names,
                                                                        const ShardAccess& access);

/// Whether the first shard has a sound count, which takes at most two requests.
[[nodiscard]] bool seems_counted(const ShardNames& names, const ShardAccess& access);

}  // namespace tarmill::shards
