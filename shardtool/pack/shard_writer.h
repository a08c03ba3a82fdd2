#pragma once

#include <functional>
#include <span>
#include <string>
#include <vector>

#include "common/base/file.h"
#include "common/base/progress_bar.h"
#include "common/shards/fields.h"
#include "common/shards/origins_file.h"

namespace tarmill::shardtool::pack {

/// A sample in memory. Each member becomes the tar entry `KEY.FIELD`.
struct PackedSample {
  struct Member {
    std::string field;
    Bytes data;
  };

  std::string key;
  std::vector<Member> members;
  shards::Origin origin;  // Its path is empty if it is not known.
};

struct PlannedShard {
  Path path;
  bool seek_tables = true;
  shards::Fields fields;                 // For its index.
  std::span<const std::uint64_t> sizes;  // Each sample's bytes in a tar.
  /// Loads a sample by its index in the shard. Any thread may call it.
  std::function<PackedSample(std::size_t sample)> load;
};

/// Writes one shard, its origins and its index. Each gets its name only when it is complete. An
/// existing file at the shard's path is never replaced: it must hold the very same bytes, as it
/// does when a pack is run again, or `DataError` is thrown.
void write_shard(const PlannedShard& shard, int threads, ProgressBar& bar);

/// Throws the `DataError` for a file that packing would have to replace.
[[noreturn]] void refuse_to_replace(const Path& path);

}  // namespace tarmill::shardtool::pack
