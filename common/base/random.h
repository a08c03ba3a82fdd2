#pragma once

#include <cstdint>
#include <utility>

namespace tarmill {

/// What a random choice is for. Each purpose has its own stream, and the numbers never change:
/// a resumed run depends on them.
enum class RngPurpose : std::uint8_t {
  order = 1,
  augment = 2,
  init = 3,
  dropout = 4,
  pack = 5,
  names = 6,
  mix = 7,
  reinforce = 8,
  replay = 9,
  substitute = 10
};

/// Names a point in a tree of independent random streams, such as (seed, augment, position,
/// stage). A value follows from its key alone, on any machine and in any thread.
class RngKey {
 public:
  constexpr RngKey(std::uint64_t seed, RngPurpose purpose)
      : bits_(RngKey(mix(seed + kGolden)).fork(static_cast<std::int64_t>(purpose)).bits_) {}

  [[nodiscard]] constexpr RngKey fork(std::int64_t branch) const {
    return RngKey(mix(bits_ ^ mix((static_cast<std::uint64_t>(branch) + 1) * kGolden)));
  }

  [[nodiscard]] constexpr std::uint64_t bits() const { return bits_; }

 private:
  static constexpr std::uint64_t kGolden = 0x9E3779B97F4A7C15;

  constexpr explicit RngKey(std::uint64_t bits) : bits_(bits) {}

  // The SplitMix64 finaliser.
  static constexpr std::uint64_t mix(std::uint64_t x) {
    x = (x ^ (x >> 30U)) * 0xBF58476D1CE4E5B9;
    x = (x ^ (x >> 27U)) * 0x94D049BB133111EB;
    return x ^ (x >> 31U);
  }

  std::uint64_t bits_;
};

/// Successive values under one key. The standard library's distributions are not used because
/// their output differs between vendors.
class Random {
 public:
  explicit Random(RngKey key) : key_(key) {}

  /// Uniform on [low, high).
  double uniform(double low = 0, double high = 1) {
    return low + (high - low) * (static_cast<double>(next() >> 11U) * 0x1p-53);
  }

  /// Uniform on 0 … count - 1. Requires count > 0.
  template <class Integer>
  Integer below(Integer count) {
    return static_cast<Integer>(__uint128_t{next()} * static_cast<std::uint64_t>(count) >> 64U);
  }

  /// A value whose logarithm is uniform between those of `low` and `high`, which must be positive.
  double log_uniform(double low, double high);

  /// A normal value with mean 0 and variance 1.
  double normal();

  /// Beta(alpha, alpha), on [0, 1]. Requires alpha >= 1e-6.
  double beta(double alpha);

  /// Puts the items in a uniformly random order.
  template <class Range>
  void shuffle(Range& items) {
    for (auto count = items.size(); count > 1; --count) {
      std::swap(items[count - 1], items[below(count)]);
    }
  }

 private:
  double log_of_gamma(double shape);
  std::uint64_t next() { return key_.fork(counter_++).bits(); }

  RngKey key_;
  std::int64_t counter_ = 0;
};

/// A number that differs on every call, for naming sockets and temporary files.
[[nodiscard]] std::uint64_t unique_number();

}  // namespace tarmill
