#pragma once

#include <cstdint>

#include "common/base/random.h"

namespace tarmill {

struct Shuffle {
  /// Neighbouring samples that are used in successive steps, so that one read fetches them.
  /// 1 is a uniform shuffle; more makes reads larger and needs more memory.
  int run = 1;
  /// Runs that are walked side by side. At the global batch, no two samples of a step share one.
  int width = 1;
};

/// The endless training stream: a pure function from a position to a sample's number.
/// Every epoch is a permutation. docs/order.md gives the definition, which must never change.
class SampleOrder {
 public:
  /// Requires samples > 0.
  SampleOrder(std::int64_t samples, std::uint64_t seed, Shuffle shuffle);

  /// Takes the same time at any position >= 0.
  [[nodiscard]] std::int64_t sample_at(std::int64_t position) const;

 private:
  std::int64_t samples_;
  Key key_;
  Shuffle shuffle_;
};

}  // namespace tarmill
