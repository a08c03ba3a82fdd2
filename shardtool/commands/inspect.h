#pragma once

#include <optional>
#include <string>
#include <vector>

#include "common/base/error.h"
#include "common/selection/class_names.h"
#include "common/shards/fields.h"
#include "common/shards/split.h"

namespace tarmill::shardtool::commands {

/// The options of `shardtool ls`, `info` and `verify`.
struct InspectOptions {
  std::vector<std::string> shards;
  std::optional<shards::Split> split;  // Which split to read from a folder that holds both.
  shards::Fields fields;
  std::optional<std::string> indexes;  // A folder or URL of prepared indexes.
  selection::JoinedClasses classes;
  bool json = false;
  bool shows_paths = false;  // For `ls`, whose JSON has those of local shards in any case.
};

/// `shardtool ls`: prints the key, label and shard of each usable sample.
ExitStatus list_samples(const InspectOptions& options);

/// `shardtool info`: prints the dataset's counts, size and fingerprint.
ExitStatus print_info(const InspectOptions& options);

}  // namespace tarmill::shardtool::commands
