#pragma once

#include <optional>
#include <string>
#include <vector>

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

  /// Why each image so far that is sound but blank is so, and its key.
  using BlankImages = std::vector<std::pair<std::string_view, std::string>>;
  [[nodiscard]] const BlankImages& blank_images() const { return blank_images_; }

 private:
  void check_image(ByteView content, std::string_view key);

  BlankImages blank_images_;
  image::Decoder decoder_;
  Bytes unpacked_;
};

}  // namespace tarmill::shardtool::commands
