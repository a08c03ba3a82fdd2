#pragma once

#include <optional>
#include <string>
#include <vector>

#include "common/base/file.h"
#include "common/selection/value_name.h"

namespace tarmill::shardtool::commands {

struct IndexOptions {
  std::vector<std::string> shards;
  shards::Fields fields;
  bool seek_tables = true;
  std::vector<selection::ValueName> values;  // To be stored beside the indexes.
  std::optional<Path> output;  // A folder. By default, each index is beside its shard.
};

/// Parses one name of `--values`. Throws `UsageError`.
[[nodiscard]] selection::ValueName stored_value_name(const std::string& text);

/// Reads every byte of the shards once, and writes indexes with checksums and seek tables, any
/// values, and a catalogue.
void write_indexes(const IndexOptions& options);

}  // namespace tarmill::shardtool::commands
