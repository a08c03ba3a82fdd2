#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "common/base/random.h"
#include "shardtool/sources/source.h"

/// Which sample goes where. Pure, so that packing gives the same shards on every run.
namespace tarmill {

/// Moves `share` of each class, to the nearest sample, from training to validation. Every class
/// keeps at least one for training.
void hold_out(Source& source, double share, Key key);

void shuffle(std::vector<SourceSample>& samples, Key key);

struct ShardLimit {
  std::optional<std::int64_t> samples;  // In place of `bytes`.
  std::uint64_t bytes = 0;              // Only a shard of one sample may be larger.
};

[[nodiscard]] std::vector<std::span<const SourceSample>> cut_into_shards(
    std::span<const SourceSample> samples, ShardLimit limit);

}  // namespace tarmill
