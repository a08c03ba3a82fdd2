#pragma once

#include <optional>
#include <string>
#include <vector>

#include "common/base/file.h"
#include "common/shards/split.h"

namespace tarmill {

struct InspectOptions {
  std::vector<std::string> shards;
  std::optional<Split> split;  // Of a folder that holds both; by default, training.
  std::optional<Path> index_folder;
  bool json = false;
};

/// `shardtool ls`
void list_samples(const InspectOptions& options);

/// `shardtool info`
void print_info(const InspectOptions& options);

}  // namespace tarmill
