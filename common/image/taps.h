#pragma once

#include <cstdint>
#include <vector>

namespace tarmill::image {

/// Weights are fixed point, and those of one output sum to exactly 1 << kWeightBits.
inline constexpr int kWeightBits = 14;

/// Indices [first, first + count) along one axis.
struct Range {
  int first = 0;
  int count = 0;
};

enum class Filter : std::uint8_t { bilinear, bicubic, box, hamming, lanczos, nearest };

/// Returns the inputs that `outputs` depend on, when `from` pixels are scaled to `to`.
[[nodiscard]] Range inputs_for(Filter filter, int from, int to, Range outputs);

/// The weights of a resampling filter along one axis, as Pillow defines them: antialiased, unless
/// the filter is `nearest`.
class Taps {
 public:
  /// Computes the weights of `outputs`, which are then numbered from 0. Each output's inputs start
  /// at a multiple of `alignment`, a power of two, with weights of zero where that is too soon.
  /// Reuses its memory.
  void compute(Filter filter, int from, int to, Range outputs, int alignment = 1);

  /// Numbers the outputs from the other end.
  void reverse();

  /// Returns the inputs of one output, counted from the first input that any output uses.
  [[nodiscard]] Range inputs(int output) const { return inputs_[static_cast<std::size_t>(output)]; }

  [[nodiscard]] const Range* all_inputs() const { return inputs_.data(); }

  /// Returns `pairs()` pairs of weights, padded with zeros past the output's own inputs.
  [[nodiscard]] const std::int16_t* weights(int output) const {
    return weights_.data() + std::ptrdiff_t{output} * pairs_ * 2;
  }
  [[nodiscard]] int pairs() const { return pairs_; }

 private:
  std::vector<Range> inputs_;
  std::vector<std::int16_t> weights_;
  std::vector<double> running_sums_;
  int pairs_ = 0;
};

}  // namespace tarmill::image
