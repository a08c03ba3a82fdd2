#include "common/order/sample_order.h"

#include <algorithm>
#include <utility>

#include "common/order/permutation.h"

namespace tarmill::order {

SampleOrder::SampleOrder(std::vector<std::int64_t> ends, RngKey key, Shuffle shuffle)
    : ends_(std::move(ends)), key_(key), shuffle_(shuffle) {}

std::int64_t SampleOrder::sample_at(std::int64_t position) const {
  const std::int64_t samples = ends_.back();
  const std::int64_t epoch = position / samples;
  const std::int64_t offset = position % samples;
  if (!has_groups()) return permuted(offset, samples, key_.fork(epoch));

  const auto shard_order = shard_order_of(epoch);
  const auto& starts = shard_order->starts;
  const auto group_size = static_cast<std::size_t>(shuffle_.shards);
  const std::size_t group = shard_order->index_at(offset) / group_size;
  const std::int64_t start = starts[group * group_size];
  const std::int64_t end = starts[std::min((group + 1) * group_size, ends_.size())];
  const RngKey key = key_.fork(epoch).fork(3).fork(static_cast<std::int64_t>(group));
  const std::int64_t drawn = start + permuted(offset - start, end - start, key);
  const std::size_t shard_index = shard_order->index_at(drawn);
  return first_sample_of(shard_order->shards[shard_index]) + drawn - starts[shard_index];
}

ShardGroup SampleOrder::group_at(std::int64_t position) const {
  const std::int64_t offset = position % ends_.back();
  const auto shard_order = shard_order_of(position / ends_.back());
  const auto& starts = shard_order->starts;
  const std::size_t size = has_groups() ? static_cast<std::size_t>(shuffle_.shards) : ends_.size();
  const std::size_t first = shard_order->index_at(offset) / size * size;
  const std::size_t end = std::min(first + size, ends_.size());
  ShardGroup group{.first = position - offset + starts[first],
                   .end = position - offset + starts[end]};
  for (std::size_t i = first; i < end; ++i) {
    if (starts[i + 1] > starts[i]) group.shards.push_back(shard_order->shards[i]);
  }
  return group;
}

std::size_t SampleOrder::ShardOrder::index_at(std::int64_t offset) const {
  return static_cast<std::size_t>(std::ranges::upper_bound(starts, offset) - starts.begin() - 1);
}

std::int64_t SampleOrder::permuted(std::int64_t offset, std::int64_t count, RngKey key) const {
  const std::int64_t rotation = Random(key.fork(0)).below(count);
  const std::int64_t length = shuffle_.run;
  const std::int64_t runs = count / length;
  if (offset >= runs * length) return (offset + rotation) % count;  // Outside any run.

  const std::int64_t width = shuffle_.width;
  const std::int64_t last_block = std::max<std::int64_t>(runs / width, 1) - 1;
  const std::int64_t block = std::min(offset / (length * width), last_block);
  const std::int64_t first_run = block * width;
  const std::int64_t columns = block == last_block ? runs - first_run : width;
  const std::int64_t in_block = offset - first_run * length;

  const std::int64_t run = Permutation(runs, key.fork(1))(first_run + in_block % columns);
  return (run * length + in_block / columns + rotation) % count;
}

std::shared_ptr<const SampleOrder::ShardOrder> SampleOrder::shard_order_of(
    std::int64_t epoch) const {
  constexpr std::size_t kCachedEpochs = 4;
  const std::scoped_lock lock(mutex_);
  for (const auto& known : shard_orders_) {
    if (known->epoch == epoch) return known;
  }
  ShardOrder shard_order{.epoch = epoch, .starts = {0}};
  const Permutation shard_at(std::ssize(ends_), key_.fork(epoch).fork(2));
  for (std::int64_t shard_index = 0; shard_index < std::ssize(ends_); ++shard_index) {
    const auto shard = static_cast<std::size_t>(shard_at(shard_index));
    shard_order.shards.push_back(shard);
    shard_order.starts.push_back(shard_order.starts.back() + ends_[shard] - first_sample_of(shard));
  }
  if (shard_orders_.size() == kCachedEpochs) shard_orders_.erase(shard_orders_.begin());
  return shard_orders_.emplace_back(std::make_shared<const ShardOrder>(std::move(shard_order)));
}

}  // namespace tarmill::order
