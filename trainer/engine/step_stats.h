#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <span>
#include <type_traits>

namespace tarmill::trainer::engine {

/// 1.0 in fixed point. Where the order of a sum must not matter, x is summed as round(x × 2³²).
inline constexpr double kFixedPointOne = 0x1p32;

/// The most metrics that an objective may name.
inline constexpr std::size_t kMaxMetrics = 4;

/// The counters and flags of one step's all-reduce. Every field is summed over the ranks, so a flag
/// that any rank raises is seen by all, at the same step.
struct StepStats {
  // Computed on the device. The first three are weighted sums in fixed point.
  std::int64_t loss = 0;
  std::array<std::int64_t, kMaxMetrics> metrics{};
  std::int64_t confidence = 0;
  std::int64_t top1 = 0;
  std::int64_t top5 = 0;
  std::int64_t weight = 0;      // Samples whose images are good.
  std::int64_t non_finite = 0;  // Nonzero if a value was not finite, or too large for fixed point.

  // Set by any rank's host.
  std::int64_t bad_samples = 0;
  std::int64_t unfinished = 0;  // A rank gave up its share, so nothing may be committed.
  std::int64_t leaving = 0;     // A rank has been signalled to leave.
  std::int64_t halting = 0;     // The whole group is to stop.

  // Set by the leader, which alone reads the clock and the disk.
  std::int64_t elapsed_us = 0;  // The time since the leader's last all-reduce.
  std::int64_t settled = 0;     // The output of every open periodic task is on disk.
  std::int64_t reform = 0;      // New ranks are waiting, so the group is to form again.

  [[nodiscard]] std::span<std::int64_t> values() {
    return {reinterpret_cast<std::int64_t*>(this), sizeof(StepStats) / sizeof(std::int64_t)};
  }
};
static_assert(std::has_unique_object_representations_v<StepStats>);

}  // namespace tarmill::trainer::engine
