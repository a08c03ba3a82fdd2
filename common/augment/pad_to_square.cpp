#include "common/augment/options.h"
#include "common/augment/stages.h"
#include "common/augment/window_stage.h"

namespace tarmill::augment {
namespace {

/// Pads the shorter side to the length of the longer. As in timm's CenterCropOrPad, an odd row or
/// column goes at the bottom or on the right.
class PadToSquare final : public WindowStage {
 public:
  explicit PadToSquare(image::Colour fill) : WindowStage({.fill = fill}) {}

  [[nodiscard]] KnownSize known_size(KnownSize in, TrainingProgress /*progress*/) const override {
    if (!in.longer_side) return {};
    return KnownSize::exactly({.height = *in.longer_side, .width = *in.longer_side});
  }

 private:
  [[nodiscard]] image::Box choose(image::Size in, TrainingProgress /*progress*/,
                                  RngKey /*key*/) const override {
    const int side = std::max(in.height, in.width);
    return {.top = (in.height - side) / 2,
            .left = (in.width - side) / 2,
            .height = side,
            .width = side};
  }
};

}  // namespace

std::unique_ptr<Stage> make_pad_to_square(const recipe::Setting& options) {
  options.declare("{fill: 0}");
  return std::make_unique<PadToSquare>(read_colour(options.key("fill")));
}

}  // namespace tarmill::augment
