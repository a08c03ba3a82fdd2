#pragma once

#include <optional>
#include <vector>

#include "common/batch/batch_source.h"
#include "trainer/distributed/group.h"
#include "trainer/engine/step_stats.h"

namespace tarmill::trainer::loop {

/// What one rank adds to one all-reduce: its counters and flags, and the bad samples that it met.
struct Contribution {
  engine::StepStats stats;
  std::vector<batch::BadSample> bad;

  /// Returns the next batch of `source`, and counts its bad samples. If the group breaks or the
  /// process is told to stop before the batch arrives, returns nothing and sets `stats.unfinished`.
  /// Throws `UsageError` for a label that a model of that many `classes` cannot have.
  [[nodiscard]] std::optional<batch::Batch> fetch(batch::BatchSource& source,
                                                  distributed::Group& group, int classes);

  /// Gathers the bad samples of all ranks. Every rank must call it, after `stats` is all-reduced.
  [[nodiscard]] std::vector<batch::BadSample> all_bad(distributed::Group& group) const;
};

}  // namespace tarmill::trainer::loop
