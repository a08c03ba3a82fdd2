#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "common/order/interleaving.h"

namespace tarmill::order {

/// The samples of each class that has any, in the order of the labels, and the classes' weights.
class Classes {
 public:
  /// `labels` has each sample's, which is 0 or more. Requires 1 to 2^32 - 1 samples. A class of n
  /// samples gets the weight n^(1 - balance).
  Classes(std::span<const std::int32_t> labels, double balance);

  [[nodiscard]] std::span<const std::uint64_t> weights() const { return weights_; }
  [[nodiscard]] std::span<const std::uint32_t> samples_of(std::size_t index) const {
    return std::span(samples_).subspan(starts_[index], starts_[index + 1] - starts_[index]);
  }
  /// The passes that the smallest class makes in as many draws as there are samples.
  [[nodiscard]] double most_passes() const;

 private:
  std::vector<std::uint32_t> samples_;
  std::vector<std::uint32_t> starts_{0};
  std::vector<std::uint64_t> weights_;
};

/// An endless stream in which each class has its weight's share, and walks permutations of its own.
/// docs/order.md gives the definition, which must never change. Immutable.
class BalancedOrder {
 public:
  BalancedOrder(std::shared_ptr<const Classes> classes, RngKey key);

  [[nodiscard]] std::int64_t sample_at(std::int64_t position) const;
  /// The samples of the class that `position` draws from.
  [[nodiscard]] std::span<const std::uint32_t> class_at(std::int64_t position) const {
    return classes_->samples_of(class_of_stream_[interleaving_.at(position).stream]);
  }

 private:
  std::shared_ptr<const Classes> classes_;
  RngKey key_;
  /// Neighbouring streams seldom share a small batch, so the seed decides which classes those are.
  std::vector<std::size_t> class_of_stream_;
  Interleaving interleaving_;
};

}  // namespace tarmill::order
