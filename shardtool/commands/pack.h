#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "common/base/file.h"
#include "shardtool/pack/shard_plan.h"

namespace tarmill {

struct PackOptions {
  std::vector<Path> sources;
  Path output;
  std::string name;  // By default, the source's.
  ShardLimit limit;
  std::uint64_t seed = 0;
  std::optional<double> val_share;  // By default a tenth, if the source has no splits of its own.
};

void pack(const PackOptions& options);

}  // namespace tarmill
