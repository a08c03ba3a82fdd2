#pragma once

#include <stop_token>
#include <type_traits>
#include <utility>

#include "common/base/clock.h"
#include "common/base/file.h"
#include "common/storage/object.h"

namespace tarmill::storage {

/// The pauses between the tries of one operation. A long outage is announced once a minute, for
/// the whole process.
class Backoff {
 public:
  explicit Backoff(StorageOptions options) : options_(std::move(options)) {}

  /// Sleeps, and returns true if another try is due. Throws `Cancelled` if told to stop.
  [[nodiscard]] bool wait_after(const IoError& failure, const std::stop_token& stop);
  /// Logs that storage is back, if this operation announced the outage.
  void succeeded() const;

 private:
  const StorageOptions options_;
  Stopwatch failing_;
  int failures_ = 0;
  bool is_outage_ = false;
  bool announced_ = false;
};

/// Calls `action` again whenever it throws a `Retried`, until patience runs out. A `Final` is
/// rethrown at once.
template <class Final = Cancelled, class Retried = IoError, class Action>
auto with_retries(const StorageOptions& options, const std::stop_token& stop,
                  const Action& action) {
  for (Backoff backoff(options);;) {
    try {
      if constexpr (std::is_void_v<decltype(action())>) {
        action();
        backoff.succeeded();
        return;
      } else {
        auto result = action();
        backoff.succeeded();
        return result;
      }
    } catch (const Retried& failure) {
      const bool is_final = dynamic_cast<const Final*>(&failure) != nullptr;
      if (is_final || !backoff.wait_after(failure, stop)) throw;
    }
  }
}

/// Retries only a `MountError`. This suits writing, where a full disk or a missing permission
/// should be reported at once.
template <class Action>
auto retry_mount_errors(double patience_seconds, const std::stop_token& stop,
                        const Action& action) {
  return with_retries<Cancelled, MountError>({.patience_seconds = patience_seconds}, stop, action);
}

}  // namespace tarmill::storage
