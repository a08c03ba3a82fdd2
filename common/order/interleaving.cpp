#include "common/order/interleaving.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <numeric>

namespace tarmill::order {

std::vector<std::uint64_t> whole_weights(std::span<const double> weights) {
  // Scaling by a power of two keeps whole weights, such as counts of samples, exact.
  const int bits = std::countl_zero(std::uint64_t{weights.size()}) - 3;
  const int scale = bits - std::ilogb(std::ranges::max(weights));
  std::vector<std::uint64_t> whole;
  std::uint64_t divisor = 0;
  for (const double weight : weights) {
    whole.push_back(static_cast<std::uint64_t>(std::ceil(std::ldexp(weight, scale))));
    divisor = std::gcd(divisor, whole.back());
  }
  for (std::uint64_t& weight : whole) weight /= divisor;
  return whole;
}

Interleaving::Interleaving(std::span<const std::uint64_t> weights, std::optional<RngKey> jitter)
    : jitter_(jitter) {
  for (const std::uint64_t weight : weights) sums_.push_back(sums_.back() + weight);
}

Interleaving::Draw Interleaving::at(std::int64_t position) const {
  std::size_t first = 0;
  for (std::size_t end = sums_.size() - 1; end - first > 1;) {
    const auto [middle, left_before, goes_left] = cut(first, end, position);
    (goes_left ? end : first) = middle;
    position = goes_left ? left_before : position - left_before;
  }
  return {.stream = first, .number = position};
}

std::int64_t Interleaving::draws_before(std::size_t stream, std::int64_t position) const {
  for (std::size_t first = 0, end = sums_.size() - 1; end - first > 1;) {
    const Cut node = cut(first, end, position);
    (stream < node.middle ? end : first) = node.middle;
    position = stream < node.middle ? node.left_before : position - node.left_before;
  }
  return position;
}

Interleaving::Cut Interleaving::cut(std::size_t first, std::size_t end,
                                    std::int64_t position) const {
  // Cutting by weight puts heavy streams near the root, where rounding errors cannot add up.
  const std::uint64_t total = sums_[end] - sums_[first];
  const auto inner = std::span(sums_).subspan(first + 1, end - first - 2);
  const auto half = std::ranges::lower_bound(inner, sums_[first] + (total + 1) / 2);
  const std::size_t middle = first + 1 + static_cast<std::size_t>(half - inner.begin());
  const std::uint64_t left = sums_[middle] - sums_[first];
  const bool left_is_lighter = left <= total - left;
  const __uint128_t light = std::min(left, total - left);

  // The lighter side has one slot in each stratum of total / light positions.
  std::int64_t light_before = 0;
  bool goes_light = false;
  if (light > 0) {
    const auto at = static_cast<__uint128_t>(position);
    const __uint128_t stratum = ((at + 1) * light - 1) / total;
    __uint128_t slot = (2 * stratum + 1) * total / (2 * light);
    if (jitter_) {
      const __uint128_t start = stratum * total / light;
      Random random(jitter_->fork(static_cast<std::int64_t>(middle))
                        .fork(static_cast<std::int64_t>(stratum)));
      slot =
          start + random.below(static_cast<std::uint64_t>((stratum + 1) * total / light - start));
    }
    light_before = static_cast<std::int64_t>(stratum) + (slot < at ? 1 : 0);
    goes_light = slot == at;
  }
  return {.middle = middle,
          .left_before = left_is_lighter ? light_before : position - light_before,
          .goes_left = goes_light == left_is_lighter};
}

}  // namespace tarmill::order
