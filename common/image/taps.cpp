#include "common/image/taps.h"

#include <algorithm>
#include <cmath>

namespace tarmill {
namespace {

class Triangle {
 public:
  Triangle(int from, int to)
      : from_(from), scale_(static_cast<double>(from) / to), radius_(std::max(scale_, 1.0)) {}

  [[nodiscard]] Range inputs(int output) const {
    // Input j has its centre at j + ½. This counts the centres up to x.
    const auto inputs_up_to = [&](double x) {
      return static_cast<int>(std::clamp<double>(x + 0.5, 0, from_));
    };
    const int first = inputs_up_to(centre(output) - radius_);
    const int end = inputs_up_to(centre(output) + radius_);
    return {.first = first, .count = end - first};
  }

  /// Not normalised.
  [[nodiscard]] double weight(int output, int input) const {
    return std::max(0.0, radius_ - std::abs(input + 0.5 - centre(output)));
  }

 private:
  [[nodiscard]] double centre(int output) const { return (output + 0.5) * scale_; }

  int from_;
  double scale_;
  double radius_;
};

}  // namespace

Range inputs_for(int from, int to, Range wanted) {
  const Triangle filter(from, to);
  const int first = filter.inputs(wanted.first).first;
  const Range last = filter.inputs(wanted.first + wanted.count - 1);
  return {.first = first, .count = last.first + last.count - first};
}

void Taps::compute(int from, int to, Range wanted) {
  const Triangle filter(from, to);
  inputs_.clear();
  for (int i = 0; i < wanted.count; ++i) inputs_.push_back(filter.inputs(wanted.first + i));
  pairs_ = (std::ranges::max(inputs_, {}, &Range::count).count + 1) / 2;
  weights_.assign(inputs_.size() * static_cast<std::size_t>(pairs_) * 2, 0);

  const int origin = inputs_.front().first;
  std::int16_t* weights = weights_.data();
  int output = wanted.first;
  for (Range& range : inputs_) {
    double total = 0;
    for (int k = 0; k < range.count; ++k) total += filter.weight(output, range.first + k);
    // Rounding the running sum keeps errors from adding up over many taps.
    const double to_fixed = (1 << kWeightBits) / total;
    double sum = 0;
    long given = 0;
    for (int k = 0; k < range.count; ++k) {
      sum += filter.weight(output, range.first + k);
      const long due = std::lrint(sum * to_fixed);
      weights[k] = static_cast<std::int16_t>(due - given);
      given = due;
    }
    range.first -= origin;
    weights += std::ptrdiff_t{pairs_} * 2;
    ++output;
  }
}

void Taps::reverse() {
  std::ranges::reverse(inputs_);
  const std::ptrdiff_t each = std::ptrdiff_t{pairs_} * 2;
  for (auto low = weights_.begin(), high = weights_.end() - each; low < high;
       low += each, high -= each) {
    std::swap_ranges(low, low + each, high);
  }
}

}  // namespace tarmill
