#pragma once

#include <cstdint>
#include <functional>
#include <optional>

#include "common/recipe/setting.h"

namespace tarmill {

/// The rate once `samples` are committed across all ranks, for a dataset of `epoch` samples.
using RateCurve = std::function<double(std::int64_t samples, std::int64_t epoch)>;

/// The learning rate. Pure, so a resumed or resized run stays on the same curve.
class Schedule {
 public:
  explicit Schedule(const Setting& section);

  /// For a step of `batch` samples.
  [[nodiscard]] double rate(std::int64_t samples, std::int64_t epoch, int batch) const;

 private:
  enum class Scale : std::uint8_t { none, linear, sqrt };

  RateCurve curve_;
  Scale scale_;
  std::optional<int> reference_batch_;
};

/// The keys that every schedule has, to follow its own in `Setting::declare`.
inline constexpr std::string_view kScalingKeys = "reference_batch: auto, scale: none";

// Each reads its own keys, and is listed in the table in schedule.cpp.
[[nodiscard]] RateCurve read_steps(const Setting& section);

}  // namespace tarmill
