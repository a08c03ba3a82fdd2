#pragma once

#include <condition_variable>
#include <mutex>
#include <optional>

#include "common/base/clock.h"
#include "trainer/mirror/folder_sync.h"

namespace tarmill::trainer::mirror {

/// The run has been started anew from the mirror, by a group that took this one for dead.
class Superseded : public ErrorKind<ExitStatus::run_again> {
  using ErrorKind::ErrorKind;
};

/// Keeps a mirror up to date with a run folder, and retries for ever. One thread calls `run`, and
/// no other call waits for the mirror's I/O.
class UploadLoop {
 public:
  /// Touches only the run folder.
  UploadLoop(const Mirror& mirror, const Path& run, lease::Claim claim, double lease_seconds,
             ChangeFolder change_folder);

  /// For a caller that takes the mirror itself, before `run`. Otherwise `run` takes it over from an
  /// earlier leader.
  [[nodiscard]] FolderSync& sync_to_take();

  /// Call it before `run`, and for each later generation.
  void renew(lease::Claim claim, RunFacts facts);
  /// Returns after `request_stop`, once it has tried to release the lease.
  void run();
  /// On return, the loop has changed the run folder for the last time.
  void request_stop();
  void await_end(double seconds);

  /// Throws `Superseded`.
  void check() const;

  /// Asks for all that the folder has now to be uploaded at once, and numbers that request.
  [[nodiscard]] std::int64_t request_upload();
  /// Whether the request has been met, or has been given up because the mirror is another
  /// process's. Empty if that is still open after `seconds`.
  [[nodiscard]] std::optional<bool> await_upload(std::int64_t request, double seconds);
  /// From now on, the newest checkpoint goes ahead of an upload that is under way.
  void hurry() { hurry_.request_stop(); }

 private:
  [[nodiscard]] bool try_to_catch_up(const RunFacts& facts, bool is_urgent);
  void take_over(const checkpoint::Lineage& lineage);
  void note_failure(const std::exception& error);

  const bool is_emergency_;
  std::stop_source hurry_;
  std::stop_source stop_;
  std::mutex folder_mutex_;  // Held during a change to the run folder.

  mutable std::mutex mutex_;  // Guards the next six, and is never held during I/O.
  RunFacts facts_;
  std::int64_t requested_ = 0;
  std::int64_t served_ = 0;
  std::exception_ptr superseded_;
  bool is_outranked_ = false;  // Another rank of the group uploads in our place.
  bool has_ended_ = false;
  std::condition_variable_any changed_;

  // These belong to the thread that calls `run`.
  std::unique_ptr<FolderSync> sync_;
  bool holds_lease_ = false;
  Stopwatch since_upload_;
  Stopwatch since_warning_;
  std::optional<Stopwatch> failing_;
};

}  // namespace tarmill::trainer::mirror
