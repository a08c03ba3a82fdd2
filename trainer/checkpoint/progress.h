#pragma once

#include <cstdint>
#include <limits>
#include <string>
#include <string_view>
#include <vector>

#include "trainer/checkpoint/bad_samples.h"
#include "trainer/checkpoint/lineage.h"
#include "trainer/checkpoint/task_schedule.h"
#include "trainer/config/resolved_config.h"
#include "trainer/engine/scores.h"

namespace tarmill::trainer::checkpoint {

/// Totals over the steps since the last report.
struct Meter {
  engine::Scores scores;
  std::int64_t samples = 0;
  double seconds = 0;  // Differs between ranks, so only a report may depend on it.
};

/// A run's state without its tensors. A `Progress` and a `Snapshot` are all that a checkpoint
/// stores, and all that a joining rank is sent.
struct Progress {
  config::ResolvedConfig config;
  std::string origin;  // The checkpoint that `--from` named.
  Lineage lineage;
  TaskSchedule task_schedule;
  Meter meter;
  engine::Scores since_evaluation;  // Training scores since the last evaluation.
  double learning_rate = 0;         // The learning rate of the latest step.
  bool teachers_validated = false;

  static constexpr double kNoScore = std::numeric_limits<double>::lowest();
  config::BestBy best_by = config::BestBy::top1;
  double best_score = kNoScore;  // Higher is better, so a loss is negated.
  /// The samples seen at the last few best evaluations. The newest may never have been
  /// checkpointed.
  std::vector<std::int64_t> best_at;

  shards::PerSplit<BadSamples> bad;

  /// Counts the evaluation at the current samples, unless it has been counted. Returns whether it
  /// is the best so far. A score that is not a number never is.
  bool note_evaluation(config::BestBy by, double score);
  /// Makes the next evaluation the best.
  void forget_best_score();

  /// Switches to the config `next`, and forgets what was known of any dataset or teachers that it
  /// replaces.
  void continue_under(config::ResolvedConfig next);
};

/// A `Progress` as JSON. Decoding gives a missing field its default, and throws `DataError`.
[[nodiscard]] std::string encode_progress(const Progress& progress);
[[nodiscard]] Progress decode_progress(std::string_view text);

}  // namespace tarmill::trainer::checkpoint
