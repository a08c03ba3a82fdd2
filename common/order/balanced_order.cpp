#include "common/order/balanced_order.h"

#include <algorithm>
#include <numeric>
#include <utility>

#include "common/base/portable_math.h"
#include "common/order/permutation.h"

namespace tarmill::order {
namespace {

std::vector<std::size_t> shuffled_classes(const Classes& classes, RngKey key) {
  std::vector<std::size_t> indexes(classes.weights().size());
  std::iota(indexes.begin(), indexes.end(), 0);
  Random(key).shuffle(indexes);
  return indexes;
}

std::vector<std::uint64_t> weights_of(const Classes& classes,
                                      std::span<const std::size_t> indexes) {
  std::vector<std::uint64_t> weights;
  for (const std::size_t index : indexes) weights.push_back(classes.weights()[index]);
  return weights;
}

}  // namespace

Classes::Classes(std::span<const std::int32_t> labels, double balance) : samples_(labels.size()) {
  // A counting sort: `next` holds each label's count, and then where its next sample goes.
  std::vector<std::uint32_t> next(static_cast<std::size_t>(std::ranges::max(labels)) + 1);
  for (const std::int32_t label : labels) ++next[static_cast<std::size_t>(label)];
  std::vector<double> weights;
  for (std::uint32_t& slot : next) {
    const std::uint32_t count = std::exchange(slot, starts_.back());
    if (count == 0) continue;
    starts_.push_back(starts_.back() + count);
    weights.push_back(portable_exp((1 - balance) * portable_log(count)));
  }
  std::uint32_t number = 0;
  for (const std::int32_t label : labels)
    samples_[next[static_cast<std::size_t>(label)]++] = number++;
  weights_ = whole_weights(weights);
}

double Classes::most_passes() const {
  double most = 0;
  for (std::size_t i = 0; i < weights_.size(); ++i)
    most = std::max(most, static_cast<double>(weights_[i]) / (starts_[i + 1] - starts_[i]));
  return most * starts_.back() / std::accumulate(weights_.begin(), weights_.end(), 0.0);
}

// Without jitter, MixUp would pair each class with the same others in every batch.
BalancedOrder::BalancedOrder(std::shared_ptr<const Classes> classes, RngKey key)
    : classes_(std::move(classes)),
      key_(key),
      class_of_stream_(shuffled_classes(*classes_, key.fork(0))),
      interleaving_(weights_of(*classes_, class_of_stream_), key.fork(1)) {}

std::int64_t BalancedOrder::sample_at(std::int64_t position) const {
  const auto [stream, draw] = interleaving_.at(position);
  const std::size_t index = class_of_stream_[stream];
  const auto samples = classes_->samples_of(index);
  const std::int64_t size = std::ssize(samples);
  const Permutation pass(size,
                         key_.fork(2).fork(static_cast<std::int64_t>(index)).fork(draw / size));
  return samples[static_cast<std::size_t>(pass(draw % size))];
}

}  // namespace tarmill::order
