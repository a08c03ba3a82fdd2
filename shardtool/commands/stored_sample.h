#pragma once

#include <memory>
#include <string>
#include <vector>

#include "common/shards/origins_file.h"
#include "common/shards/tar_reader.h"

namespace tarmill::shardtool::commands {

/// A sample that `reshard` is yet to copy.
struct StoredSample {
  std::shared_ptr<const storage::Object> shard;
  std::string key;
  std::vector<shards::TarMember> members;  // A member's name here is only its field.
  shards::Origin origin;
  std::string new_label;  // If it is not empty, it becomes the `cls` member.
};

}  // namespace tarmill::shardtool::commands
