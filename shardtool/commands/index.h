#pragma once

#include <optional>
#include <string>
#include <vector>

#include "common/base/file.h"
#include "common/shards/fields.h"

namespace tarmill::shardtool::commands {

struct IndexOptions {
  std::vector<std::string> shards;
  shards::Fields fields;
  bool seek_tables = true;
  std::optional<Path> output;  // A folder. By default, each index is beside its shard.
};

/// Reads every byte of the shards once, and writes indexes with checksums and seek tables, and a
/// catalogue.
void write_indexes(const IndexOptions& options);

}  // namespace tarmill::shardtool::commands
