#pragma once

#include <string>
#include <vector>

#include "shardtool/pack/output_folder.h"
#include "shardtool/pack/shard_plan.h"

namespace tarmill::shardtool::pack {

/// What is known of a sample that is already in a dataset.
struct PackedImage {
  shards::Split split = shards::Split::train;
  std::uint32_t label = 0;
  std::string key;
  std::string path;  // Empty if its shard has no origins.
  /// Of its source file if it has a path, and otherwise of the image as it is stored.
  std::uint64_t hash = 0;
  std::uint64_t caption_hash = 0;  // 0 if it has no caption.
};

/// A dataset that `pack --add` can extend.
struct PackedDataset {
  std::string folder;  // For messages.
  std::vector<std::string> classes;
  std::vector<PackedImage> images;
  std::int64_t next_position = 0;  // Above the number that any key starts with.
};

/// Reads the indexes and origins. Throws `DataError` unless shardtool finished a dataset there.
[[nodiscard]] PackedDataset read_packed_dataset(const OutputFolder& folder);

}  // namespace tarmill::shardtool::pack
