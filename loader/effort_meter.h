#pragma once

#include <algorithm>
#include <atomic>
#include <ctime>
#include <numeric>
#include <utility>

#include "common/stream/effort.h"

namespace tarmill {

/// Times the process's work by parts. Asking for a thread's processor time is a system call, so
/// only one piece of work in a few is timed, and stands for the rest.
class EffortMeter {
 public:
  /// One piece of work, on one thread. `turn` counts that thread's pieces.
  explicit EffortMeter(unsigned& turn)
      : last_(turn++ % kEvery == kEvery / 2 ? time_of(CLOCK_THREAD_CPUTIME_ID) : -1) {}

  /// Charges the time since the last call to `part`.
  void charge(Effort::Part part) {
    if (last_ < 0) return;
    const std::int64_t now = time_of(CLOCK_THREAD_CPUTIME_ID);
    totals()[part] += (now - std::exchange(last_, now)) * kEvery;
  }

  /// Sending is all the rest, since most of it happens on ZeroMQ's threads and in the kernel.
  [[nodiscard]] static Effort so_far() {
    Effort effort;
    std::ranges::copy(totals(), effort.nanoseconds.begin());
    effort.nanoseconds[Effort::send] =
        time_of(CLOCK_PROCESS_CPUTIME_ID) -
        std::reduce(effort.nanoseconds.begin(), effort.nanoseconds.end());
    return effort;
  }

 private:
  static constexpr unsigned kEvery = 7;

  static std::int64_t time_of(clockid_t clock) {
    timespec time{};
    clock_gettime(clock, &time);
    return time.tv_sec * 1'000'000'000 + time.tv_nsec;
  }

  static std::array<std::atomic<std::int64_t>, Effort::kParts>& totals() {
    static std::array<std::atomic<std::int64_t>, Effort::kParts> nanoseconds{};
    return nanoseconds;
  }

  std::int64_t last_;
};

}  // namespace tarmill
