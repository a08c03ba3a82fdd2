#pragma once

#include <vector>

#include "shardtool/pack/packed_dataset.h"
#include "shardtool/pack/transcode.h"

namespace tarmill::shardtool::pack {

/// A sample of a grown source.
struct SourceImage {
  sources::SourceSample* sample = nullptr;
  shards::Split split = shards::Split::train;
  std::uint64_t hash = 0;  // Of its file; or of what is stored of it, if that is what matched.
  std::uint64_t caption_hash = 0;
  const PackedImage* packed = nullptr;  // Null if it is new.

  [[nodiscard]] bool is_changed() const {
    return hash != packed->hash ||
           (packed->caption_hash != 0 && caption_hash != packed->caption_hash);
  }
};

/// Reads all `samples`, and pairs each with at most one packed image: by path, then by content,
/// which finds moved files, and for images with no known path, lastly by name and label.
[[nodiscard]] std::vector<SourceImage> match_images(
    shards::PerSplit<std::vector<sources::SourceSample>>& samples, const PackedDataset& packed,
    const TranscodeOptions& transcoding);

}  // namespace tarmill::shardtool::pack
