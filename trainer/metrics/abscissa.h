#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <string>

#include "trainer/metrics/history.h"

namespace tarmill::trainer::metrics {

/// What a page's charts have along their horizontal axis.
class Abscissa {
 public:
  enum class Kind : std::uint8_t { samples, epochs, time };
  static constexpr std::array<std::string_view, 3> kNames{"samples", "epochs", "time"};

  /// Throws `UsageError` if the events of a run with curves do not tell its epochs.
  Abscissa(Kind kind, std::span<const History> runs);

  /// Where `run` stood on this axis once it had seen `samples`.
  [[nodiscard]] double of(const History& run, double samples) const;
  /// Where the furthest run stands, and at least 1.
  [[nodiscard]] double end() const { return end_; }
  [[nodiscard]] std::string_view unit() const { return unit_; }
  /// A place on the axis in words, such as "1,024 samples" or "2.5 epochs".
  [[nodiscard]] std::string describe(double place) const;

 private:
  Kind kind_;
  std::string_view unit_;
  double seconds_in_unit_ = 1;
  double end_ = 1;
};

}  // namespace tarmill::trainer::metrics
