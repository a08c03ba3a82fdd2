#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "common/base/random.h"

namespace tarmill::order {

/// Whole numbers in the proportions of `weights`, with no common divisor and a sum below 2^62.
/// Requires finite weights of 0 or more, of which one is positive.
[[nodiscard]] std::vector<std::uint64_t> whole_weights(std::span<const double> weights);

/// Merges endless streams, so that any stretch of the result holds each within a few draws of its
/// share. The streams are the leaves of a binary tree, and each node spreads the draws of its
/// lighter side evenly among those of the other. Immutable.
class Interleaving {
 public:
  /// `weights` are as from `whole_weights`. Without a `jitter` key the pattern repeats. With one,
  /// it does not, and the shares are about half as exact.
  explicit Interleaving(std::span<const std::uint64_t> weights, std::optional<RngKey> jitter = {});

  struct Draw {
    std::size_t stream = 0;
    std::int64_t number = 0;  // How many draws of that stream come before it.
  };
  /// Both take the same time at any position >= 0.
  [[nodiscard]] Draw at(std::int64_t position) const;
  [[nodiscard]] std::int64_t draws_before(std::size_t stream, std::int64_t position) const;

 private:
  /// How the node of the streams [first, end) deals out its draws, as of one position.
  struct Cut {
    std::size_t middle = 0;  // The first stream of the right side.
    std::int64_t left_before = 0;
    bool goes_left = false;
  };
  [[nodiscard]] Cut cut(std::size_t first, std::size_t end, std::int64_t position) const;

  std::vector<std::uint64_t> sums_{0};  // The weight before each stream, and then the total.
  std::optional<RngKey> jitter_;
};

}  // namespace tarmill::order
