#pragma once

#include <atomic>
#include <cstdint>

namespace tarmill::loader::outputs {

/// The images that have been decoded so far.
struct DecodeCounts {
  std::atomic<std::int64_t> images = 0;
  std::atomic<std::int64_t> progressive = 0;

  [[nodiscard]] static DecodeCounts& of_process() {
    static DecodeCounts counts;
    return counts;
  }
};

}  // namespace tarmill::loader::outputs
