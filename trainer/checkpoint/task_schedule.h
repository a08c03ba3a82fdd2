#pragma once

#include <cstdint>
#include <vector>

#include "common/recipe/quantity.h"
#include "trainer/config/intervals.h"

namespace tarmill::trainer::checkpoint {

/// The samples seen at which each periodic task fell due or was done, or -1. All ranks run a task
/// together, between two steps.
struct TaskMarks {
  std::int64_t report = -1;
  std::int64_t eval = -1;
  std::int64_t checkpoint = -1;
  std::int64_t finish = -1;
};

/// Whether the step that ended at `samples` crossed a multiple of `period`, that is, whether one
/// lies in (`samples` − `step`, `samples`]. False for a period that is a time.
[[nodiscard]] bool has_passed(const recipe::Quantity& period, std::int64_t samples,
                              std::int64_t step, std::int64_t epoch);

/// The run's clocks, and the periodic tasks that they have made due. Every rank has the same
/// schedule, because its only wall-clock time is the leader's, which arrives with each all-reduce.
struct TaskSchedule {
  std::int64_t samples = 0;  // Samples seen by all ranks.
  double seconds = 0;        // Training time, summed over all starts.

  /// When each open task fell due. A task stays open until its output is known to be on disk.
  TaskMarks open;
  /// The value of `seconds` when each timer last started.
  double report_timer = 0;
  double eval_timer = 0;
  double checkpoint_timer = 0;
  double keep_timer = 0;

  std::vector<std::int64_t> kept;  // Checkpoints that `keep_every` asked for.

  std::int64_t evaluated = -1;  // The samples seen at the last evaluation that was counted.
  int evaluations_since_best = 0;

  [[nodiscard]] bool is_out_of_patience(const config::Intervals& intervals) const {
    return intervals.patience && evaluations_since_best >= *intervals.patience;
  }

  /// Counts a committed step of `step` samples, and opens the tasks that fall due. `epoch` is the
  /// dataset's size.
  void advance(std::int64_t step, const config::Intervals& intervals, std::int64_t epoch);

  /// Opens the final tasks if the run has reached its length or run out of patience, and withdraws
  /// `finish` if that limit has since been raised.
  void review_length(const config::Intervals& intervals, std::int64_t epoch);
};

}  // namespace tarmill::trainer::checkpoint
