#pragma once

#include <optional>
#include <string>

#include "common/image/decoder.h"
#include "common/shards/index.h"

namespace tarmill::shardtool::commands {

struct Fault {
  std::string key;  // Empty for a fault of the whole shard.
  std::string reason;
  std::string detail;
};

/// Reads members as outputs would, going by their fields: images, text, JSON and `npy` arrays.
class MemberChecker {
 public:
  /// Checks the last member of `index`.
  [[nodiscard]] std::optional<Fault> check(const shards::ShardIndex& index, std::string_view key,
                                           ByteView stored);

 private:
  image::Decoder decoder_;
  Bytes unpacked_;
};

}  // namespace tarmill::shardtool::commands
