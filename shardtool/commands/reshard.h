#pragma once

#include <optional>
#include <string>
#include <vector>

#include "shardtool/pack/dataset_writer.h"

namespace tarmill::shardtool::commands {

struct ReshardOptions {
  std::vector<std::string> shards;
  std::optional<std::string> indexes;  // A folder or URL of prepared indexes, for selections.
  std::optional<std::string> classes;  // See `number_named_labels`.
  pack::OutputOptions output;
};

/// Shuffles the samples of each split into new shards, with every field that they have. A
/// source selects among its training samples, or if it has none, among those for validation.
void reshard(const ReshardOptions& options);

}  // namespace tarmill::shardtool::commands
