#include "trainer/engine/device_tally.h"

#include <algorithm>

#include "trainer/engine/fixed_point.h"

namespace tarmill {

DeviceTally::DeviceTally(const Place& place)
    : stream_(place.main_stream()),
      values_(
          at::zeros({std::ssize(Tally().values())}, at::device(place.device()).dtype(at::kLong))),
      outgoing_(at::empty(values_.sizes(), place.staging(at::kLong))),
      incoming_(at::empty(values_.sizes(), place.staging(at::kLong))) {}

at::Tensor DeviceTally::operator[](std::int64_t Tally::* field) const {
  Tally layout;
  return values_[&(layout.*field) - layout.values().data()];
}

void DeviceTally::add_weighted(std::int64_t Tally::* field, const at::Tensor& values,
                               const at::Tensor& weights, int terms) const {
  add_fixed_point((*this)[field], values.detach().dot(weights), terms, (*this)[&Tally::non_finite]);
}

void DeviceTally::count_hits(const at::Tensor& logits, const at::Tensor& truth,
                             const at::Tensor& weights) const {
  const at::Tensor good = weights.gt(0);
  const at::Tensor guesses = std::get<1>(logits.topk(std::min<std::int64_t>(5, logits.size(1))));
  // `topk` also ranks what is not a number.
  const at::Tensor counted = logits.amax(1).isfinite().logical_and_(good);
  const at::Tensor hits = guesses.eq(truth.unsqueeze(1)).logical_and_(counted.unsqueeze(1));
  (*this)[&Tally::top1].add_(hits.select(1, 0).sum());
  (*this)[&Tally::top5].add_(hits.sum());
  (*this)[&Tally::weight].add_(good.sum());
}

void DeviceTally::add(Tally tally) const {
  std::ranges::copy(tally.values(), outgoing_.data_ptr<std::int64_t>());
  values_.add_(outgoing_.to(values_.device(), /*non_blocking=*/true));
}

void DeviceTally::start_reading() {
  incoming_.copy_(values_, /*non_blocking=*/true);
  arrived_.set(stream_);
}

Tally DeviceTally::read() const {
  arrived_.await();
  Tally tally;
  std::copy_n(incoming_.data_ptr<std::int64_t>(), tally.values().size(), tally.values().begin());
  return tally;
}

}  // namespace tarmill
