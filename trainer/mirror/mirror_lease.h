#pragma once

#include <condition_variable>
#include <mutex>
#include <thread>

#include "trainer/lease/lease.h"
#include "trainer/lease/liveness.h"
#include "trainer/mirror/mirror.h"
#include "trainer/mirror/stamp.h"

namespace tarmill::trainer::mirror {

/// The right to write to a mirror: the file with the highest stamp in its `leases/`. It has the
/// rules of a run folder's `Lease`, but asks only that a file is listed once it is written. Its
/// holder shows that it lives by replacing its file with one of a higher serial.
///
/// The lease fences: whatever a holder writes after it was succeeded has a lower stamp than its
/// successor's manifests, and so is never read. It only must not delete, which `check` is for.
class MirrorLease {
 public:
  /// Touches no storage. A silent holder will be watched for `timeout_seconds`.
  MirrorLease(Mirror mirror, lease::Claim claim, double timeout_seconds);
  MirrorLease(const MirrorLease&) = delete;
  MirrorLease& operator=(const MirrorLease&) = delete;
  /// Tries for a moment to release the lease, so that the next start need not watch.
  ~MirrorLease();

  enum class Watch : std::uint8_t { yes, no };

  /// Takes the lease at once if our claim succeeds the holder's, or the holder has released it or
  /// is visibly dead. Otherwise throws `LeaseRefused`, unless the holder is watched and stays
  /// silent. Throws `LeaseLost` if a later generation of our own group has had the lease.
  void take(Watch watch, const std::stop_token& stop);

  /// Throws `LeaseLost` if there is a successor. If there is none, any future one will start from
  /// a manifest that is no older than our latest.
  void check(const std::stop_token& stop) const;

  /// Keeps the lease under a later generation's claim. Any thread may call this.
  void renew(lease::Claim claim);

  /// A stamp of this term that has not been used.
  [[nodiscard]] Stamp next_stamp();

 private:
  [[nodiscard]] std::int64_t await_vacancy(Watch watch, const std::stop_token& stop) const;
  [[nodiscard]] lease::Claim claim() const;
  [[nodiscard]] bool await_next_touch(const std::stop_token& stop);
  void touch(std::string_view ending, const std::stop_token& stop);

  const Mirror mirror_;
  const double timeout_seconds_;

  mutable std::mutex mutex_;  // Guards the next three, and is never held during I/O.
  lease::Claim claim_;
  bool is_renewed_ = false;
  Stamp stamp_;
  std::condition_variable_any renewed_;

  std::vector<std::string> own_files_;  // The toucher's, while it runs.
  std::jthread toucher_;
};

/// Reads the lease, and changes nothing. Watches for some seconds unless it has just been touched.
[[nodiscard]] lease::Liveness liveness_of(const Mirror& mirror);

}  // namespace tarmill::trainer::mirror
