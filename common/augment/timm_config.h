#pragma once

#include "common/recipe/setting.h"

namespace tarmill::augment {

/// The fields of a config string of timm's RandAugment, such as `rand-m9-mstd0.5-inc1`, with timm's
/// defaults.
struct TimmConfig {
  double magnitude = 10;      // m
  double magnitude_std = 0;   // mstd. Above `kMaxNormalStd`, the magnitude is uniform from 0 up.
  double magnitude_max = 10;  // mmax
  int layers = 2;             // n
  double chance = 0.5;        // p, for each layer.
  bool increasing = false;    // inc: whether every operation grows stronger with the magnitude.

  static constexpr double kMaxNormalStd = 100;
};

/// Throws `UsageError` for a field that we do not have, or that timm would ignore or misread.
[[nodiscard]] TimmConfig read_timm_config(const recipe::Setting& setting);

}  // namespace tarmill::augment
