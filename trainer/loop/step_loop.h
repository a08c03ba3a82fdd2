#pragma once

#include <functional>
#include <optional>

#include "common/base/awake_clock.h"
#include "trainer/loop/contribution.h"
#include "trainer/loop/evaluation.h"
#include "trainer/loop/leadership.h"
#include "trainer/loop/step_times.h"

namespace tarmill::trainer::loop {

/// More images are bad than `data.max_bad` allows. Every rank finds this at the same step.
class TooManyBad : public ErrorKind<ExitStatus::failed> {
  using ErrorKind::ErrorKind;
};

/// One rank's training loop, for as long as the members of the group stay the same. Whatever one
/// rank knows and all must act on (a signal, the leader's clock, a joining rank) travels as a flag
/// in the step's all-reduce, so all ranks decide alike.
class StepLoop {
 public:
  struct Parts {
    distributed::Group& group;
    Replica& replica;
    Leadership& leadership;
    shards::PerSplit<batch::BatchSource*> sources;
    std::function<void(std::int64_t samples)> on_commit;
  };

  enum class Exit : std::uint8_t {
    reform,    // The members must change.
    finished,  // The run has reached its end, and all its output is on disk.
    left,      // This rank was told to stop, and a checkpoint is on disk.
    halted,    // The whole group was told to stop, or the run's end is on disk but not mirrored.
  };

  explicit StepLoop(Parts parts);

  /// Throws `GroupBroken`, `Diverged` and `TooManyBad`.
  [[nodiscard]] Exit run();

 private:
  /// The next step's first micro-batch, if it came early.
  struct Prefetched {
    Contribution contribution;
    std::shared_ptr<const engine::Upload> upload;
  };

  void step();
  [[nodiscard]] std::shared_ptr<const engine::Upload> fetch(Contribution& contribution);
  void commit(const engine::StepStats& stats);
  void raise_flags(engine::StepStats& stats);
  void apply_flags(const engine::StepStats& stats, shards::Split split);
  void record_bad_samples(const Contribution& contribution, shards::Split split);
  [[nodiscard]] bool is_stopping() const { return leaving_ || halting_; }

  void run_due_tasks();
  void await_writer(const std::function<void()>& wait);
  void report();
  [[nodiscard]] std::optional<Evaluation> score(engine::EvalTarget target,
                                                const shards::DatasetInfo& val);
  void validate_teachers();
  [[nodiscard]] bool is_evaluation_due() const;
  void evaluate();
  void conclude_evaluation(const Evaluation& evaluation, const std::optional<Evaluation>& ema);
  [[nodiscard]] Exit close();

  distributed::Group& group_;
  Replica& replica_;
  Leadership& leadership_;
  const shards::PerSplit<batch::BatchSource*> sources_;
  const std::function<void(std::int64_t)> on_commit_;
  const config::TrainConfig& config_;
  checkpoint::Progress& progress_;
  checkpoint::TaskSchedule& task_schedule_;
  const std::int64_t epoch_;
  const engine::StepShape shape_;

  Prefetched prefetched_;
  StepTimes step_times_;
  AwakeStopwatch since_all_reduce_;
  bool leaving_ = false;  // Some rank was told to stop, not always this one.
  bool halting_ = false;  // The whole group was told to stop.
  bool reform_ = false;
};

}  // namespace tarmill::trainer::loop
