#pragma once

#include <optional>
#include <unordered_map>

#include "common/base/atomic_file.h"
#include "trainer/commands/opened_weights.h"
#include "trainer/loop/predicting.h"

namespace tarmill::trainer::commands {

/// Prints predictions, and keeps their features for a safetensors file with a tensor for each
/// image.
class PredictionWriter {
 public:
  /// `weights` must outlive the writer. `features` is empty for no such file.
  PredictionWriter(const OpenedWeights& weights, bool as_json, const Path& features);

  void add(const loop::Prediction& prediction);

  /// Publishes the features. The status is a failure if any image had no prediction.
  [[nodiscard]] ExitStatus finish();

 private:
  void print(const loop::Prediction& prediction) const;
  void keep_features(const loop::Prediction& prediction, const File& data);

  const OpenedWeights& weights_;
  const bool as_json_;
  bool has_failed_ = false;

  std::optional<AtomicFile> features_file_;
  std::optional<File> features_data_;  // The header must come first, and is known last.
  std::vector<weights::Snapshot::Entry> entries_;
  std::unordered_map<std::string, int> uses_of_name_{{"__metadata__", 1}};
  std::int64_t renamed_ = 0;
};

}  // namespace tarmill::trainer::commands
