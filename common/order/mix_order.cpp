#include "common/order/mix_order.h"

#include <algorithm>
#include <utility>

namespace tarmill::order {
namespace {

std::vector<std::uint64_t> weights_of(std::span<const MixSource> sources) {
  std::vector<std::uint64_t> weights;
  for (const MixSource& source : sources) weights.push_back(source.sampling.weight);
  return weights;
}

}  // namespace

MixOrder::SourceOrder::SourceOrder(const MixSource& source, RngKey key, Shuffle shuffle)
    : samples(source.ends.back()), shuffled(source.ends, key, shuffle) {
  if (source.sampling.classes) balanced.emplace(source.sampling.classes, key.fork(-2));
}

MixOrder::MixOrder(std::span<const MixSource> sources, std::uint64_t seed, Shuffle shuffle)
    : substitute_key_(seed, RngPurpose::substitute),
      has_groups_(shuffle.shards > 0),
      interleaving_(weights_of(sources)) {
  __uint128_t total = 0;
  for (const MixSource& source : sources) total += source.sampling.weight;
  const RngKey root(seed, RngPurpose::order);
  std::int64_t samples = 0;
  std::size_t shards = 0;
  for (const MixSource& source : sources) {
    // A source is as wide as its share of a step, so that a run still advances by one in a step.
    const __uint128_t scaled =
        __uint128_t{source.sampling.weight} * static_cast<unsigned>(shuffle.width);
    Shuffle own = shuffle;
    own.width = std::max(static_cast<int>((scaled + total - 1) / total), 1);
    const RngKey key = sources_.empty() ? root : root.fork(-1).fork(std::ssize(sources_));
    SourceOrder& order = sources_.emplace_back(source, key, own);
    order.first_sample = std::exchange(samples, samples + order.samples);
    order.first_shard = std::exchange(shards, shards + source.ends.size());
  }
}

std::int64_t MixOrder::sample_at(std::int64_t position) const {
  const auto [index, draw] = interleaving_.at(position);
  const SourceOrder& source = sources_[index];
  return source.first_sample +
         (source.balanced ? source.balanced->sample_at(draw) : source.shuffled.sample_at(draw));
}

std::int64_t MixOrder::substitute_at(std::int64_t position, int attempt) const {
  // The first attempts keep to the class, for its share, or to the group, which is at hand.
  constexpr int kNearAttempts = 50;
  const auto [index, draw] = interleaving_.at(position);
  const SourceOrder& source = sources_[index];
  Random random(substitute_key_.fork(position).fork(attempt));
  if (attempt < kNearAttempts && source.balanced) {
    const auto samples = source.balanced->class_at(draw);
    return source.first_sample + samples[random.below(samples.size())];
  }
  if (attempt < kNearAttempts && has_groups_) {
    const ShardGroup group = source.shuffled.group_at(draw);
    return source.first_sample +
           source.shuffled.sample_at(group.first + random.below(group.end - group.first));
  }
  return source.first_sample + random.below(source.samples);
}

ShardGroup MixOrder::group_at(std::size_t source, std::int64_t draw) const {
  ShardGroup group = sources_[source].shuffled.group_at(draw);
  for (std::size_t& shard : group.shards) shard += sources_[source].first_shard;
  return group;
}

}  // namespace tarmill::order
