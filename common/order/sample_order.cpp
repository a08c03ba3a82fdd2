#include "common/order/sample_order.h"

#include <algorithm>

#include "common/order/permutation.h"

namespace tarmill {

SampleOrder::SampleOrder(std::int64_t samples, std::uint64_t seed, Shuffle shuffle)
    : samples_(samples), key_(seed, Purpose::order), shuffle_(shuffle) {}

std::int64_t SampleOrder::sample_at(std::int64_t position) const {
  const Key epoch = key_.fork(position / samples_);
  const std::int64_t place = position % samples_;
  const std::int64_t rotation = Random(epoch.fork(0)).below(samples_);
  const std::int64_t length = shuffle_.run;
  const std::int64_t runs = samples_ / length;
  if (place >= runs * length) return (place + rotation) % samples_;  // Outside any run.

  const std::int64_t width = shuffle_.width;
  const std::int64_t last_block = std::max<std::int64_t>(runs / width, 1) - 1;
  const std::int64_t block = std::min(place / (length * width), last_block);
  const std::int64_t first_run = block * width;
  const std::int64_t columns = block == last_block ? runs - first_run : width;
  const std::int64_t in_block = place - first_run * length;

  const std::int64_t run = Permutation(runs, epoch.fork(1))(first_run + in_block % columns);
  return (run * length + in_block / columns + rotation) % samples_;
}

}  // namespace tarmill
