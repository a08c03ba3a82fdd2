#pragma once

#include <memory>
#include <optional>

#include "common/base/awake_clock.h"
#include "trainer/config/mirror_config.h"
#include "trainer/mirror/folder_sync.h"

namespace tarmill::trainer::mirror {

class UploadLoop;

/// A leader's use of the mirror. From `follow` on, all I/O is on a thread of its own. Only `flush`
/// and `close` wait for that thread, and only for a limited time.
class Uploader {
 public:
  /// Throws `UsageError` if the run may not continue from a checkpoint with this progress.
  using Vet = std::function<void(const checkpoint::Progress&)>;

  /// Touches only the run folder. `change_folder` is not called once the uploader is destroyed.
  Uploader(config::MirrorConfig config, const Path& run, lease::Claim claim, double lease_seconds,
           ChangeFolder change_folder);
  Uploader(const Uploader&) = delete;
  Uploader& operator=(const Uploader&) = delete;
  /// Tells the thread to end, and does not wait for it: a mount may hang in any call.
  ~Uploader();

  [[nodiscard]] const std::string& name() const { return config_.name; }

  /// For a group that has no state yet: see `restore_run_folder`. Waits out an outage.
  void restore(const Vet& vet, const std::stop_token& stop);
  /// Makes it known that the mirror is now this start's. Call it after `restore`.
  void record_start(const checkpoint::Lineage& lineage, const std::stop_token& stop);

  /// Starts the thread, or tells it of a new generation. Without `restore`, the thread takes the
  /// mirror over from an earlier leader.
  void follow(lease::Claim claim, RunFacts facts);

  /// Throws `Superseded`.
  void check() const;

  /// Waits until the mirror has all that the folder has now, and returns whether it does. The wait
  /// ends with the storage's patience, or with the grace period once that has started.
  bool flush(const std::stop_token& starts_grace);
  void start_grace();
  /// Flushes within the grace period, and gives the thread a moment to release the lease.
  void close();

 private:
  const config::MirrorConfig config_;
  const std::shared_ptr<UploadLoop> loop_;  // The thread shares it, and may outlive this object.
  bool is_following_ = false;
  std::optional<AwakeStopwatch> in_grace_;
  bool has_given_up_ = false;
};

}  // namespace tarmill::trainer::mirror
