#include "trainer/engine/device_stats.h"

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstring>
#include <limits>
#include <numeric>

#include "trainer/engine/fixed_point.h"

namespace tarmill::trainer::engine {
namespace {

constexpr std::int64_t kTopK = 5;

/// The layout of the `DeviceStats` tensor.
struct StatsTerms {
  StepStats from_device;
  StepStats from_host;
  std::int64_t weight = 0;
  /// Samples whose true class ranks first, second, and so on.
  std::array<std::int64_t, kTopK> hits{};
};

constexpr std::int64_t index_at(std::size_t offset) {
  return static_cast<std::int64_t>(offset / sizeof(std::int64_t));
}

// Marks the first class in each row of `ranked` that is true.
at::Tensor first_matches(const at::Tensor& ranked, const at::Tensor& truth) {
  if (truth.dim() == 1) return ranked.eq(truth.unsqueeze(1));
  const at::Tensor matches = truth.gather(1, ranked).gt(0);
  return matches.cumsum(1).eq(1).logical_and_(matches);
}

}  // namespace

DeviceStats::DeviceStats(const tensor::DeviceContext& context)
    : stream_(context.main_stream()),
      values_(
          at::zeros({index_at(sizeof(StatsTerms))}, at::device(context.device()).dtype(at::kLong))),
      to_device_(at::empty({index_at(sizeof(StepStats))}, context.staging(at::kLong))),
      from_device_(at::empty(values_.sizes(), context.staging(at::kLong))) {}

at::Tensor DeviceStats::operator[](std::int64_t StepStats::* field) const {
  StepStats layout;
  return values_[&(layout.*field) - layout.values().data()];
}

at::Tensor DeviceStats::metric(std::size_t index) const {
  StepStats layout;
  return values_[&layout.metrics.at(index) - layout.values().data()];
}

void DeviceStats::add_weighted(const at::Tensor& field, const at::Tensor& values,
                               const at::Tensor& weights, int terms) const {
  add_fixed_point(field, values.detach().dot(weights), terms, (*this)[&StepStats::non_finite]);
}

void DeviceStats::count_hits(const at::Tensor& logits, const at::Tensor& truth,
                             const at::Tensor& weights) const {
  const std::int64_t k = std::min(kTopK, logits.size(1));
  const auto [largest, top_k] = logits.topk(k);
  // `topk` ranks NaN first, so a row whose top logit is not finite must not count as a hit.
  const at::Tensor finite =
      largest.narrow(1, 0, 1).abs().lt(std::numeric_limits<float>::infinity());
  const at::Tensor matches = first_matches(top_k, truth).logical_and_(finite);

  // Each sample's row is laid out as `weight` and `hits` are, so that one sum counts them all.
  const at::Tensor rows = at::empty({logits.size(0), 1 + k}, values_.options());
  at::Tensor good = rows.narrow(1, 0, 1);
  at::Tensor hits = rows.narrow(1, 1, k);
  at::gt_out(good, weights.unsqueeze(1), 0);
  at::logical_and_out(hits, matches, weights.unsqueeze(1));
  values_.narrow(0, index_at(offsetof(StatsTerms, weight)), 1 + k).add_(rows.sum(0));
}

void DeviceStats::set_from_host(StepStats stats) const {
  std::ranges::copy(stats.values(), to_device_.data_ptr<std::int64_t>());
  values_.narrow(0, index_at(offsetof(StatsTerms, from_host)), to_device_.numel())
      .copy_(to_device_, /*non_blocking=*/true);
}

void DeviceStats::start_reading() {
  from_device_.copy_(values_, /*non_blocking=*/true);
  arrived_.record(stream_);
}

StepStats DeviceStats::read() const {
  arrived_.synchronize();
  StatsTerms terms;
  std::memcpy(static_cast<void*>(&terms), from_device_.const_data_ptr(), sizeof terms);
  StepStats stats;
  std::ranges::transform(terms.from_device.values(), terms.from_host.values(),
                         stats.values().begin(), std::plus<>());
  stats.weight += terms.weight;
  stats.top1 += terms.hits.front();
  stats.top5 += std::reduce(terms.hits.begin(), terms.hits.end());
  return stats;
}

}  // namespace tarmill::trainer::engine
