#pragma once

#include <cstdint>
#include <limits>

#include "trainer/engine/step_stats.h"

namespace tarmill::trainer::engine {

/// Step stats added up, over the steps since the last report or over an evaluation.
struct Scores {
  double loss_sum = 0;
  std::array<double, kMaxMetrics> metric_sums{};
  double confidence_sum = 0;
  std::int64_t top1_hits = 0;
  std::int64_t top5_hits = 0;
  std::int64_t count = 0;  // Samples whose images were good.
  bool finite = true;

  void add(const StepStats& stats) {
    loss_sum += static_cast<double>(stats.loss) / kFixedPointOne;
    for (std::size_t i = 0; i < kMaxMetrics; ++i)
      metric_sums[i] += static_cast<double>(stats.metrics[i]) / kFixedPointOne;
    confidence_sum += static_cast<double>(stats.confidence) / kFixedPointOne;
    top1_hits += stats.top1;
    top5_hits += stats.top5;
    count += stats.weight;
    finite = finite && stats.non_finite == 0;
  }

  [[nodiscard]] double loss() const {
    return finite ? mean(loss_sum) : std::numeric_limits<double>::quiet_NaN();
  }
  [[nodiscard]] double top1() const { return mean(static_cast<double>(top1_hits)); }
  [[nodiscard]] double top5() const { return mean(static_cast<double>(top5_hits)); }
  [[nodiscard]] double mean(double sum) const {
    return count == 0 ? 0 : sum / static_cast<double>(count);
  }
};

}  // namespace tarmill::trainer::engine
