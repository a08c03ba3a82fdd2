#pragma once

#include <functional>
#include <span>

#include "shardtool/sources/source.h"

namespace tarmill {

/// Writes one shard and its index. Neither has its name until it is whole. A file already at `path`
/// is never replaced: it must hold these very bytes, as when a pack is run again.
void write_shard(const Path& path, std::span<const SourceSample> samples,
                 const std::function<void(const SourceSample&)>& written);

/// The error for a file that packing would have to replace.
[[noreturn]] void refuse_to_replace(const Path& path);

}  // namespace tarmill
