#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "common/base/json.h"
#include "common/batch/batch.h"
#include "trainer/distributed/group.h"

namespace tarmill::trainer::loop {

/// Where an evaluation went wrong, by class and by sample.
struct Breakdown {
  struct Mistake {
    std::string key;
    std::string path;
    // With lists of labels, the guess is every class that is more likely than not, and the
    // confidence is that of the worst error.
    std::vector<std::int64_t> truth;
    std::vector<std::int64_t> guess;
    double confidence = 0;
  };

  /// The guess for logits that are not numbers.
  static constexpr std::int64_t kNoGuess = -1;

  /// Samples by their truth and guess. Empty for lists of labels.
  std::map<std::pair<std::int64_t, std::int64_t>, std::int64_t> confusion;
  std::vector<Mistake> mistakes;  // Noted only for batches that have keys and paths.

  /// Adds the good samples of a batch, whose logits are f32 [count, classes].
  void add(const batch::Batch& batch, const Array& logits);

  /// The sum over all ranks, with the most confident mistakes first. Every rank must call it.
  [[nodiscard]] Breakdown gathered(distributed::Group& group) const;

  [[nodiscard]] Json encode() const;
  [[nodiscard]] static Breakdown decode(const Json& json);
};

}  // namespace tarmill::trainer::loop
