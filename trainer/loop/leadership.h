#pragma once

#include <memory>
#include <optional>

#include "trainer/distributed/group.h"
#include "trainer/loop/replica.h"
#include "trainer/loop/run_writer.h"
#include "trainer/mirror/uploader.h"

namespace tarmill::trainer::loop {

/// A rank's access to the run folder. Every rank makes the same calls, and only the leader's write
/// anything, so that any rank is ready to lead next.
class Leadership {
 public:
  /// Each rank's id, and its `host` and `pid`, in rank order.
  using Members = std::vector<std::pair<distributed::RankId, Json>>;

  enum class Start : std::uint8_t { none, fresh, resumed };

  /// Unless `save_prefix` is empty, the weights are also written there after each evaluation.
  Leadership(Replica& replica, std::optional<Path> from, std::string save_prefix)
      : replica_(replica), from_(std::move(from)), save_prefix_(std::move(save_prefix)) {}

  /// Takes the lease for the group's new generation. `furthest` is the latest state that any rank
  /// holds. If the folder has a later one, the replica adopts that, and the result is true.
  bool take_run_folder(distributed::Group& group, distributed::StateVersion furthest);

  /// Records the start of a generation whose `ranks` have all adopted the state. Every rank calls
  /// it, so that whichever leads next knows who was there. `cause` broke the last one, if any did.
  void announce(const distributed::Generation& generation, const Json& ranks,
                const std::string& cause);

  /// Whether this rank could take over: it sees the run folder, or can make its own from a mirror.
  [[nodiscard]] bool can_lead() const;

  /// Keeps the run's mirror up to date from now on, if it has one. Call it once the replica has the
  /// generation's state. It does not wait for the mirror.
  void start_mirroring(const distributed::Generation& generation);
  /// Waits for the mirror to catch up with the folder, and returns false if it has not. The wait is
  /// only for `checkpoints.grace` if the run `is_stopping`, or once this process is told to stop.
  [[nodiscard]] bool await_mirror(bool is_stopping);

  /// Finishes the queued writes, and releases the lease. The mirror is left to the next leader.
  void resign();
  /// Resigns for good, after giving the mirror `checkpoints.grace` to catch up.
  void retire();

  /// Saves a checkpoint without the group, which has fallen apart. Does nothing if a later
  /// generation holds the folder. A failure is only logged.
  void save_emergency_checkpoint(const distributed::Generation& last);

  /// Appends an event to the run's log.
  void record(std::string_view kind, const Json& fields);
  void save();
  void export_weights(double top1);
  void finish();
  /// Returns once the writer holds no copy of the state.
  void await_copy();
  void log_layers(const optim::StepInfo& step_info);
  /// `is_settled` and `drain` are the writer's, and throw its failure. `is_settled` also throws
  /// `mirror::Superseded`.
  [[nodiscard]] bool is_settled();
  void drain();

  /// When each task was last run, whether or not its output is on disk yet.
  [[nodiscard]] checkpoint::TaskMarks& done() { return done_; }
  /// How the run was opened, until `announce` has recorded the `start` event.
  [[nodiscard]] Start& unannounced() { return unannounced_; }
  /// Whether the run has reached its end, and `finish` has been called.
  [[nodiscard]] bool is_finished() const {
    const std::int64_t due_at = replica_.progress().task_schedule.open.finish;
    return due_at >= 0 && due_at <= done_.finish;
  }

 private:
  [[nodiscard]] RunWriter::Options writer_options() const;
  [[nodiscard]] std::unique_ptr<mirror::Uploader> uploader_for(RunWriter& writer,
                                                               lease::Claim claim) const;
  void follow_with_mirror(lease::Claim claim);
  bool try_to_take_run_folder(distributed::Group& group, distributed::StateVersion furthest);

  Replica& replica_;
  const std::optional<Path> from_;
  const std::string save_prefix_;
  std::unique_ptr<RunWriter> writer_;
  std::unique_ptr<mirror::Uploader> uploader_;  // Uses `writer_`.
  checkpoint::TaskMarks done_;
  Members members_;  // The members of the last generation that was announced.
  Start unannounced_ = Start::none;
};

}  // namespace tarmill::trainer::loop
