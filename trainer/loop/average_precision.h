#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "trainer/distributed/group.h"

namespace tarmill::trainer::loop {

struct ClassPrecision {
  std::int64_t positives = 0;
  double average = 0;  // 0 if there are no positives.
};

/// The mean over the classes that have a positive; 0 if none has.
[[nodiscard]] double mean_average_precision(std::span<const ClassPrecision> classes);

/// Each class's average precision, as scikit-learn defines it, over the samples of all ranks. Only
/// the scores of positives travel: every rank then counts its own samples at or above each of them.
class AveragePrecision {
 public:
  explicit AveragePrecision(int classes) : classes_(static_cast<std::size_t>(classes)) {}

  /// Adds one sample, with a score and a flag for each class.
  void add(std::span<const float> scores, std::span<const float> is_positive);

  /// Every rank must call this, and all get the same result.
  [[nodiscard]] std::vector<ClassPrecision> reduce(distributed::Group& group) const;

 private:
  /// The scores of each class's positives on all ranks, the highest first.
  [[nodiscard]] std::vector<std::vector<float>> gather_thresholds(distributed::Group& group) const;

  std::size_t classes_;
  std::vector<float> scores_;  // [samples, classes]
  ByteWriter positives_;       // The class and the score of each.
};

}  // namespace tarmill::trainer::loop
