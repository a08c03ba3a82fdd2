#pragma once

#include <cstdint>
#include <map>
#include <vector>

namespace tarmill::trainer::checkpoint {

/// Counts the different bad samples that a run has met, in bounded space.
///
/// Up to `kCapacity` of them are all kept. After that only those with the smallest hashes are, and
/// how small those are tells the count to about 1% (the "k minimum values" estimate). The state
/// does not depend on the order in which samples are met.
class BadSamples {
 public:
  static constexpr std::size_t kCapacity = 10'000;

  /// Returns whether `sample` is to be reported: it is new, and among the first `kCapacity`.
  bool add(std::int64_t sample);
  [[nodiscard]] std::int64_t count() const;
  /// The samples that are kept, in increasing order. Adding them to a new object restores this one.
  [[nodiscard]] std::vector<std::int64_t> kept() const;

 private:
  std::map<std::uint64_t, std::int64_t> by_hash_;  // One more than `kCapacity`, once past it.
};

}  // namespace tarmill::trainer::checkpoint
