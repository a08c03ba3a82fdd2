#pragma once

#include <cstdint>
#include <functional>

#include "common/shards/index.h"
#include "common/storage/object.h"

namespace tarmill {

enum class ScanDepth : std::uint8_t {
  labels,     // Reads headers and labels only.
  checksums,  // Reads every picture too.
};

/// Builds a shard's index from the shard. Which samples are usable follows from member names, sizes
/// and labels alone. `advanced` hears of each stretch of bytes that has been passed.
[[nodiscard]] ShardIndex scan_shard(const Object& shard, ScanDepth depth,
                                    const std::function<void(std::uint64_t)>& advanced = {});

}  // namespace tarmill
