#pragma once

#include <cstdint>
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

  double best_top1 = -1;
  /// The samples seen at the last few best evaluations. The newest may never have been
  /// checkpointed.
  std::vector<std::int64_t> best_at;

  shards::PerSplit<BadSamples> bad;

  /// Returns whether this evaluation is the best so far.
  bool note_evaluation(double top1);

  /// Switches to the config `next`, and forgets what was known of any dataset or teachers that it
  /// replaces.
  void continue_under(config::ResolvedConfig next);
};

/// A `Progress` as JSON. Decoding gives a missing field its default, and throws `DataError`.
[[nodiscard]] std::string encode_progress(const Progress& progress);
[[nodiscard]] Progress decode_progress(std::string_view text);

}  // namespace tarmill::trainer::checkpoint
