#pragma once

#include <functional>
#include <optional>

#include "trainer/config/train_config.h"
#include "trainer/engine/scores.h"
#include "trainer/loop/average_precision.h"
#include "trainer/loop/contribution.h"

namespace tarmill::trainer::loop {

struct Evaluation {
  engine::Scores scores;
  std::vector<ClassPrecision> precisions;  // Empty unless the samples have lists of labels.

  [[nodiscard]] double map() const { return mean_average_precision(precisions); }
  /// A number that is higher for a better evaluation, and NaN if a loss was not finite.
  [[nodiscard]] double merit(config::BestBy by) const;
};

struct EvaluationHooks {
  /// All-reduces the stats after each round of micro-batches, and returns whether to go on.
  std::function<bool(Contribution&)> reduce;
  /// If set, is shown each of this rank's batches with its logits, f32 [count, classes].
  std::function<void(const batch::Batch&, const Array& logits)> observe;
};

/// Scores the samples of `val` that `config` asks for, each exactly once, in micro-batches that the
/// ranks share. Returns nothing if the evaluation was cut short.
[[nodiscard]] std::optional<Evaluation> evaluate(engine::Classifier& classifier,
                                                 distributed::Group& group,
                                                 batch::BatchSource& source,
                                                 const config::TrainConfig& config,
                                                 const shards::DatasetInfo& val,
                                                 const EvaluationHooks& hooks);

}  // namespace tarmill::trainer::loop
