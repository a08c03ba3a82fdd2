#pragma once

#include <cstdint>
#include <map>
#include <string>

#include "common/shards/index.h"

/// `SHARD.origins`, which says from which file `shardtool pack` made each sample of the shard.
namespace tarmill::shards {

struct Origin {
  std::string path;        // Within the source, or as a list gives it.
  std::uint64_t hash = 0;  // Of the file's bytes, before any transcoding.

  bool operator==(const Origin&) const = default;
};

using OriginsByKey = std::map<std::string, Origin, std::less<>>;

class OriginsWriter {
 public:
  void add(std::string_view key, const Origin& origin);
  [[nodiscard]] bool is_empty() const { return entries_.view().empty(); }
  /// Returns the file.
  [[nodiscard]] Bytes finish(ShardSignature shard) &&;

 private:
  ByteWriter entries_;
};

/// Throws `DataError`, which names no file, if `file` is damaged or belongs to another shard.
[[nodiscard]] OriginsByKey decode_origins(ByteView file, ShardSignature shard);

/// The origins beside a shard. Empty if there are none, or, after a warning, if they cannot be
/// used.
[[nodiscard]] OriginsByKey find_origins(const std::string& shard, ShardSignature signature);

}  // namespace tarmill::shards
