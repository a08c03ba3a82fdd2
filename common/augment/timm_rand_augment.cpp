#include <cmath>

#include "common/augment/operation_stage.h"
#include "common/augment/stages.h"
#include "common/augment/timm_config.h"

namespace tarmill::augment {
namespace {

constexpr auto kTimmKinds = [] {
  using enum Operation::Kind;
  return std::array{auto_contrast,
                    equalize,
                    invert,
                    rotate,
                    posterize,
                    solarize,
                    solarize_add,
                    saturation,
                    contrast,
                    brightness,
                    sharpness,
                    shear_x,
                    shear_y,
                    subpixel_translate_x,
                    subpixel_translate_y};
}();

/// timm's RandAugment. Unlike torchvision's, it may skip each layer, adds noise to the magnitude,
/// and has other operations and scales.
class TimmRandAugment final : public OperationStage {
 public:
  explicit TimmRandAugment(const recipe::Setting& options)
      : OperationStage(options), config_(read_timm_config(options.key("config"))) {}

 private:
  [[nodiscard]] Operations choose(image::Size in, Random& random) const override {
    Operations operations;
    for (int layer = 0; layer < config_.layers; ++layer) {
      if (random.uniform() >= config_.chance) continue;
      const Operation::Kind kind = kTimmKinds.at(random.below(kTimmKinds.size()));
      const double strength = draw_strength(random);
      const double sign = random.below(2) == 0 ? -1 : 1;
      operations.add({.kind = kind, .magnitude = magnitude_for(kind, strength, sign, in)});
    }
    return operations;
  }

  // Returns timm's magnitude, on a scale where its usual maximum of 10 is 1.
  [[nodiscard]] double draw_strength(Random& random) const {
    const double magnitude = config_.magnitude_std > TimmConfig::kMaxNormalStd
                                 ? random.uniform(0, config_.magnitude)
                                 : config_.magnitude + config_.magnitude_std * random.normal();
    return std::clamp(magnitude, 0.0, config_.magnitude_max) / 10;
  }

  [[nodiscard]] double magnitude_for(Operation::Kind kind, double strength, double sign,
                                     image::Size in) const {
    using enum Operation::Kind;
    const auto steps = [&](double per_unit, double most) {
      return std::min(std::floor(strength * per_unit), most);
    };
    const bool increasing = config_.increasing;
    if (kind == rotate) return sign * strength * 30;
    if (kind == shear_x || kind == shear_y) return sign * strength * 0.3;
    if (kind == subpixel_translate_x) return sign * strength * 0.45 * in.width;
    if (kind == subpixel_translate_y) return sign * strength * 0.45 * in.height;
    if (kind == posterize) return increasing ? 4 - steps(4, 4) : steps(4, 8);
    if (kind == solarize) return increasing ? 256 - steps(256, 256) : steps(256, 256);
    if (kind == solarize_add) return steps(110, 128);
    if (kind >= brightness && kind <= sharpness) {
      const double factor =
          increasing ? std::max(0.1, 1 + sign * strength * 0.9) : strength * 1.8 + 0.1;
      return factor - 1;
    }
    return 0;
  }

  TimmConfig config_;
};

}  // namespace

std::unique_ptr<Stage> make_timm_rand_augment(const recipe::Setting& options) {
  // The fill is ImageNet's mean colour, as timm's create_transform sets it.
  options.declare(
      "{config: rand-m9-mstd0.5-inc1, p: 1, interpolation: bicubic, fill: [124, 116, 104]}");
  return std::make_unique<TimmRandAugment>(options);
}

}  // namespace tarmill::augment
