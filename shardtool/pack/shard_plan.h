#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "common/base/random.h"
#include "shardtool/sources/source.h"

/// The choice of each sample's split and shard. The functions are deterministic, so that packing
/// gives the same shards on every run.
namespace tarmill::shardtool::pack {

/// The number of images with each label, in each split.
using LabelCounts = shards::PerSplit<std::vector<std::int64_t>>;

/// Moves `share` of each class, to the nearest sample, from training to validation. Every class
/// keeps at least one for training. With no classes, it moves `share` of the images, each with all
/// its samples, so that no image is trained on under one caption and validated under another.
/// If the samples join a dataset with the counts of `earlier`, the share is that of the whole.
void hold_out(sources::Source& source, double share, RngKey key, const LabelCounts& earlier = {});

struct ShardLimit {
  std::optional<std::int64_t> samples;  // If set, this limit applies instead of `bytes`.
  std::uint64_t bytes = 0;              // Only a shard of one sample may be larger.
};

/// Returns the number of samples in each shard, given each sample's bytes in a tar.
[[nodiscard]] std::vector<std::int64_t> cut_into_shards(std::span<const std::uint64_t> sizes,
                                                        ShardLimit limit);

}  // namespace tarmill::shardtool::pack
