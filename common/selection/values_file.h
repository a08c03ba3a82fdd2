#pragma once

#include <span>
#include <string>

#include "common/selection/values.h"

/// `NAME.tar.values`, in which `shardtool index` stores values beside an index. docs/formats.md
/// specifies it.
namespace tarmill::selection {

[[nodiscard]] Bytes encode_values(const Columns& columns, const shards::ShardIndex& index);

/// The columns of those `names` that `bytes` hold. Throws `DataError`, which names no file, unless
/// they are sound and were made with `index`.
[[nodiscard]] Columns decode_values(ByteView bytes, std::span<const ValueName> names,
                                    const shards::ShardIndex& index);

/// The stored columns of `names`, from `access.indexes` or from beside the shard. A file that
/// cannot be used is passed over with a warning.
[[nodiscard]] Columns find_stored_values(const std::string& shard, const shards::ShardIndex& index,
                                         std::span<const ValueName> names,
                                         const shards::ShardAccess& access);

}  // namespace tarmill::selection
