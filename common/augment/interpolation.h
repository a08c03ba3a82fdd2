#pragma once

#include <vector>

#include "common/base/random.h"
#include "common/image/taps.h"
#include "common/recipe/setting.h"

namespace tarmill::augment {

/// A stage's `interpolation`: one filter, or a list to draw from. `random` is timm's name for
/// [bilinear, bicubic], and is replaced by that list in the recipe.
class Interpolation {
 public:
  [[nodiscard]] static Interpolation for_scaling(const recipe::Setting& setting);
  [[nodiscard]] static Interpolation for_warps(const recipe::Setting& setting);

  /// The nearest pixel.
  Interpolation() = default;

  /// Returns the filter of a stage's `use`th resampling of one image. `key` is the stage's key. The
  /// draw has its own stream, so a list changes none of the stage's other choices.
  [[nodiscard]] image::Filter draw(RngKey key, int use = 0) const;

 private:
  Interpolation(const recipe::Setting& setting, std::initializer_list<image::Filter> allowed);

  std::vector<image::Filter> filters_{image::Filter::nearest};
};

}  // namespace tarmill::augment
