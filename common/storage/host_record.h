#pragma once

#include <mutex>
#include <optional>
#include <string>
#include <string_view>

#include "common/base/clock.h"

namespace tarmill::storage {

/// What the process has learnt of one server. All requests share it, so that a pause which the
/// server asks of one is kept by all.
class HostRecord {
 public:
  /// The record of `origin`, which is a scheme, a host and a port.
  [[nodiscard]] static HostRecord& of(const std::string& origin);

  /// Notes an answer, which asks for no request in the next `pause_seconds`.
  void note_answer(double pause_seconds);

  [[nodiscard]] bool has_answered() const;
  [[nodiscard]] double pause_left() const;  // In seconds.

 private:
  const Stopwatch age_;
  mutable std::mutex mutex_;
  std::optional<double> paused_until_;  // An age. Empty before the first answer.
};

/// The seconds until every spent quota of a `RateLimit` header, such as `"api";r=0;t=55`, is
/// renewed. If the request `was_refused` and no quota is spent, the first to be renewed counts.
[[nodiscard]] double rate_limit_pause(std::string_view header, bool was_refused);

}  // namespace tarmill::storage
