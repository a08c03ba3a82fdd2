#pragma once

#include <condition_variable>
#include <deque>
#include <exception>
#include <functional>
#include <mutex>
#include <thread>

#include "common/recipe/recipe.h"
#include "trainer/checkpoint/checkpoint_directory.h"
#include "trainer/distributed/wait_status.h"
#include "trainer/lease/lease.h"
#include "trainer/metrics/event_log.h"
#include "trainer/metrics/event_sinks.h"
#include "trainer/metrics/layer_log.h"

namespace tarmill::trainer::loop {

/// The loss, a gradient or a weight is not finite, and trying again would give the same.
class Diverged : public ErrorKind<ExitStatus::diverged> {
  using ErrorKind::ErrorKind;
};

[[noreturn]] void throw_diverged(std::int64_t samples);

/// The one writer of a run folder. Work is done in order on a thread of its own, so a step never
/// waits for the disk, and a checkpoint on disk implies that the events before it are there too.
///
/// Queued work is retried after a `MountError`. After any other failure nothing more is written,
/// and `is_settled` and `drain` throw that failure.
class RunWriter {
 public:
  struct Options {
    Path run;
    double lease_seconds = 10;    // How long a silent holder of the lease is watched.
    double patience_seconds = 0;  // How long a write is retried.
    /// Polled whenever the writer is idle. A change of the reason becomes an event.
    std::function<distributed::WaitStatus()> wait_status = [] { return distributed::WaitStatus{}; };
  };

  /// Takes the lease.
  RunWriter(Options options, lease::Claim claim, const std::stop_token& stop);

  void renew(lease::Claim claim) { lease_.renew(claim); }

  [[nodiscard]] const checkpoint::CheckpointDirectory& checkpoints() const { return checkpoints_; }
  /// The tasks whose output is in the folder. See `EventLog::tasks_done`.
  [[nodiscard]] checkpoint::TaskMarks tasks_done(std::optional<std::int64_t> restart_at) const;
  /// Renames a checkpoint to `*.damaged`, at once and not through the queue.
  void set_aside(const Path& checkpoint) const;
  /// Runs `change`, which may replace the event log, at once and on the caller's thread.
  void change_folder(const std::function<void()>& change);

  void write_recipe(std::string yaml);
  void record(Json event);
  void log_layers(optim::StepInfo step_info, std::vector<optim::LayerRatio> ratios);

  /// Returns once no queued work holds a copy of the state. `save`, `export_weights` and
  /// `record_finish` wait for that, so that there is never more than one copy.
  void await_copy();
  /// Writes a checkpoint, and prunes the old ones down to `keep`.
  void save(checkpoint::Progress progress, engine::Engine& engine, int keep);
  void export_weights(engine::Engine& engine, Path path);
  void record_finish(engine::Engine& engine, std::int64_t samples);

  /// Whether everything but reports is on disk. On a slow disk, some report may always be queued.
  [[nodiscard]] bool is_settled();
  void drain();
  /// As `drain`, but keeps a failure to itself.
  void await_idle();

  [[nodiscard]] static Path recipe_in(const Path& run) { return run / recipe::kSavedRecipeName; }

 private:
  enum class JobKind : std::uint8_t { report, with_copy, other };
  struct Job {
    JobKind kind;
    std::function<void()> work;
  };

  void queue(Job job);
  void work(const std::stop_token& stop);
  void persist(const std::function<void()>& action) const;
  void append(const Json& event);
  void note_wait();
  void save_now(const checkpoint::Checkpoint& checkpoint, int keep, double held_seconds);

  const Options options_;
  lease::Lease lease_;
  const checkpoint::CheckpointDirectory checkpoints_;
  metrics::LayerLog layers_;
  distributed::WaitStatus last_wait_;  // What the last `wait` or `wait_end` event said.

  std::mutex events_mutex_;  // Held while the next two write.
  metrics::EventLog events_;
  metrics::EventSinks sinks_;

  std::mutex mutex_;
  std::condition_variable_any changed_;
  std::deque<Job> jobs_;  // The first job is under way.
  std::exception_ptr failure_;

  std::jthread thread_;
};

}  // namespace tarmill::trainer::loop
