#pragma once

#include <cstdint>
#include <vector>

#include "common/shards/catalogue.h"
#include "common/shards/sample_set.h"

namespace tarmill::shards {

/// Some of the usable samples of some shards.
struct Selection {
  Catalogue catalogue;  // Of the chosen samples.
  /// For each shard, the chosen among its usable samples, and its `Shard::version` at the time.
  std::vector<SampleSet> chosen;
  std::vector<std::uint64_t> versions;
};

}  // namespace tarmill::shards
