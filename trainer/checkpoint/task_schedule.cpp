#include "trainer/checkpoint/task_schedule.h"

#include <cmath>

namespace tarmill::trainer::checkpoint {
namespace {

// How many whole periods lie within the first `samples`.
std::int64_t periods_in(std::int64_t samples, const recipe::Quantity& period, std::int64_t epoch) {
  if (period.unit == recipe::Quantity::Unit::samples) return samples / period.samples(epoch);
  // Half an epoch of an odd dataset must not drift by a sample each time.
  const double length = period.value * static_cast<double>(epoch) * (1 - 0x1p-50);
  return static_cast<std::int64_t>(std::fmin(static_cast<double>(samples) / length, 0x1p62));
}

}  // namespace

bool has_passed(const recipe::Quantity& period, std::int64_t samples, std::int64_t step,
                std::int64_t epoch) {
  return period.is_amount() &&
         periods_in(samples, period, epoch) > periods_in(samples - step, period, epoch);
}

void TaskSchedule::advance(std::int64_t step, const config::Intervals& intervals,
                           std::int64_t epoch) {
  samples += step;
  const auto falls_due = [&](const recipe::Quantity& period, double& timer) {
    if (period.is_amount()) return has_passed(period, samples, step, epoch);
    const bool due =
        period.unit == recipe::Quantity::Unit::seconds && seconds - timer >= period.value;
    if (due) timer = seconds;
    return due;
  };

  if (falls_due(intervals.report, report_timer)) open.report = samples;
  if (falls_due(intervals.eval, eval_timer)) open.eval = samples;
  // On a slow disk, a timer waits for the last checkpoint rather than make the steps wait.
  if ((intervals.checkpoint.is_amount() || open.checkpoint < 0) &&
      falls_due(intervals.checkpoint, checkpoint_timer)) {
    open.checkpoint = samples;
  }
  if (falls_due(intervals.keep, keep_timer)) {
    open.checkpoint = samples;
    kept.push_back(samples);
  }
  review_length(intervals, epoch);
}

void TaskSchedule::review_length(const config::Intervals& intervals, std::int64_t epoch) {
  const recipe::Quantity& length = intervals.length;
  const bool reached = length.is_amount() ? samples >= length.samples(epoch)
                                          : length.unit == recipe::Quantity::Unit::seconds &&
                                                seconds >= length.value;
  if (!reached && !is_out_of_patience(intervals)) {
    open.finish = -1;
    return;
  }
  if (intervals.report.unit != recipe::Quantity::Unit::endless) open.report = samples;
  open.eval = open.checkpoint = open.finish = samples;
}

}  // namespace tarmill::trainer::checkpoint
