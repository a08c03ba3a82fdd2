#pragma once

#include <mutex>
#include <string>

#include "shardtool/pack/shard_writer.h"
#include "shardtool/pack/transcode.h"
#include "shardtool/sources/source.h"

namespace tarmill::shardtool::pack {

/// The part of a sample's key that follows its position: plain ASCII with no dot, and short enough
/// for a ustar header.
[[nodiscard]] std::string name_in_key(const sources::SourceSample& sample);

/// Reads and transcodes samples, and counts the changed and damaged ones. `load` is thread-safe.
class SampleLoader {
 public:
  SampleLoader(TranscodeOptions options, bool has_labels)
      : options_(options), has_labels_(has_labels) {}

  [[nodiscard]] PackedSample load(const sources::SourceSample& sample);
  void report() const;

 private:
  const TranscodeOptions options_;
  const bool has_labels_;
  std::mutex mutex_;
  std::int64_t converted_ = 0;
  std::int64_t shrunk_ = 0;
  std::int64_t turned_ = 0;
  sources::WarningCounts warnings_;
};

}  // namespace tarmill::shardtool::pack
