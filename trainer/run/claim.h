#pragma once

#include <cstdint>

namespace tarmill {

/// In whose name a rank asks for the run folder.
struct Claim {
  std::uint64_t group = 0;
  std::int64_t generation = 0;

  /// Whether it may take over at once, without waiting to see the holder dead. A rank that wakes
  /// from a long freeze has an old generation, and so cannot push the present leader aside.
  [[nodiscard]] bool succeeds(const Claim& holder) const {
    return group == holder.group && generation > holder.generation;
  }
};

}  // namespace tarmill
