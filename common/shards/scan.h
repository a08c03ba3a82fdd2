#pragma once

#include <cstdint>
#include <functional>

#include "common/shards/collector.h"
#include "common/storage/object.h"

namespace tarmill::shards {

enum class ScanDepth : std::uint8_t {
  labels,     // Reads headers and labels only.
  checksums,  // Reads every member.
};

struct ScanOptions {
  ScanDepth depth = ScanDepth::labels;
  Fields fields;
  /// Reports progress: is called with the number of bytes passed since the last call.
  std::function<void(std::uint64_t)> on_progress;
  SampleCollector::MemberCallback on_member;  // Is called only if the depth is `checksums`.
};

/// Builds a shard's index from the shard, which is a plain tar.
[[nodiscard]] ShardIndex scan_shard(const storage::Object& shard, const ScanOptions& options = {});

}  // namespace tarmill::shards
