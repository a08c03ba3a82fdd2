#include "common/image/taps.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <numbers>

#include "common/base/portable_math.h"

namespace tarmill::image {
namespace {

double sinc(double x) { return x == 0 ? 1 : sin_pi(x) / (std::numbers::pi * x); }

double cubic(double x) {
  if (x < 1) return (1.5 * x - 2.5) * x * x + 1;
  return x < 2 ? ((-0.5 * x + 2.5) * x - 4) * x + 2 : 0;
}

/// A filter that is widened by the scale factor when it shrinks an image, which antialiases.
class ScaledFilter {
 public:
  ScaledFilter(Filter filter, int from, int to)
      : filter_(filter),
        from_(from),
        scale_(static_cast<double>(from) / to),
        filter_scale_(filter == Filter::nearest ? 1 : std::max(scale_, 1.0)),
        radius_(filter_scale_ * kRadii.at(static_cast<std::size_t>(filter))) {}

  /// Returns the inputs of one output, of which there is at least one.
  [[nodiscard]] Range inputs(int output) const {
    // Input j has its centre at j + ½. This counts the centres up to x.
    const auto inputs_up_to = [&](double x) {
      return static_cast<int>(std::clamp<double>(x + 0.5, 0, from_));
    };
    const int first = std::min(inputs_up_to(centre(output) - radius_), from_ - 1);
    if (filter_ == Filter::nearest) return {.first = first, .count = 1};
    return {.first = first, .count = std::max(inputs_up_to(centre(output) + radius_) - first, 1)};
  }

  /// The weight is not normalised.
  [[nodiscard]] double weight(int output, int input) const {
    const double distance = std::abs(input + 0.5 - centre(output));
    if (filter_ == Filter::bilinear) return std::max(0.0, radius_ - distance);
    const double x = distance / filter_scale_;
    if (filter_ == Filter::bicubic) return cubic(x);
    if (filter_ == Filter::hamming) return sinc(x) * (0.54 + 0.46 * cos_pi(x));
    return filter_ == Filter::lanczos ? sinc(x) * sinc(x / 3) : 1;
  }

 private:
  static constexpr std::array kRadii{1.0, 2.0, 0.5, 1.0, 3.0, 0.5};

  [[nodiscard]] double centre(int output) const { return (output + 0.5) * scale_; }

  Filter filter_;
  int from_;
  double scale_;
  double filter_scale_;
  double radius_;
};

}  // namespace

Range inputs_for(Filter filter, int from, int to, Range outputs) {
  const ScaledFilter scaled(filter, from, to);
  const int first = scaled.inputs(outputs.first).first;
  const Range last = scaled.inputs(outputs.first + outputs.count - 1);
  return {.first = first, .count = last.first + last.count - first};
}

void Taps::compute(Filter filter, int from, int to, Range outputs, int alignment) {
  const ScaledFilter scaled(filter, from, to);
  inputs_.clear();
  for (int i = 0; i < outputs.count; ++i) inputs_.push_back(scaled.inputs(outputs.first + i));
  const int origin = inputs_.front().first;
  const auto lead = [&](Range range) { return (range.first - origin) & (alignment - 1); };
  pairs_ = 0;
  for (const Range range : inputs_) pairs_ = std::max(pairs_, (lead(range) + range.count + 1) / 2);
  weights_.assign(inputs_.size() * static_cast<std::size_t>(pairs_) * 2, 0);
  running_sums_.resize(static_cast<std::size_t>(pairs_) * 2);

  std::int16_t* weights = weights_.data();
  int output = outputs.first;
  for (Range& range : inputs_) {
    double total = 0;
    for (int k = 0; k < range.count; ++k) {
      running_sums_[k] = total += scaled.weight(output, range.first + k);
    }
    // Rounding the running sum keeps errors from adding up over many taps.
    const double to_fixed = (1 << kWeightBits) / total;
    long previous = 0;
    for (int k = 0; k < range.count; ++k) {
      const long cumulative = std::lrint(running_sums_[k] * to_fixed);
      weights[lead(range) + k] = static_cast<std::int16_t>(cumulative - previous);
      previous = cumulative;
    }
    range = {.first = range.first - origin - lead(range), .count = lead(range) + range.count};
    weights += std::ptrdiff_t{pairs_} * 2;
    ++output;
  }
}

void Taps::reverse() {
  std::ranges::reverse(inputs_);
  const std::ptrdiff_t per_output = std::ptrdiff_t{pairs_} * 2;
  for (auto low = weights_.begin(), high = weights_.end() - per_output; low < high;
       low += per_output, high -= per_output) {
    std::swap_ranges(low, low + per_output, high);
  }
}

}  // namespace tarmill::image
