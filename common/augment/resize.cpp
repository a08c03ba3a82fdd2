#include <cmath>

#include "common/augment/options.h"
#include "common/augment/scaling_stage.h"
#include "common/augment/stages.h"

namespace tarmill::augment {
namespace {

// torchvision's Resize: a `size` of one number sets the shorter side.
image::Size by_shorter_side(image::Size in, const SizeSchedule::Point& target) {
  if (!target.is_one_number) return target.size;
  const std::int64_t side = target.size.height;
  const int shorter = std::min(in.height, in.width);
  return {.height = static_cast<int>(side * in.height / shorter),
          .width = static_cast<int>(side * in.width / shorter)};
}

// timm's ResizeKeepRatio with `longest=1`: the largest size of the same shape that fits in `frame`.
image::Size by_longer_side(image::Size in, image::Size frame) {
  const double shrinkage = std::max(static_cast<double>(in.height) / frame.height,
                                    static_cast<double>(in.width) / frame.width);
  const auto side = [&](int length) {
    return std::max(1, static_cast<int>(std::rint(length / shrinkage)));
  };
  return {.height = side(in.height), .width = side(in.width)};
}

class Resize final : public ScalingStage {
 public:
  Resize(const recipe::Setting& options, bool sets_longer_side)
      : ScalingStage(options), sets_longer_side_(sets_longer_side) {}

  [[nodiscard]] KnownSize known_size(KnownSize in, TrainingProgress progress) const override {
    if (in.size) return KnownSize::exactly(scaled(*in.size, progress));
    const auto& target = sizes()->at(progress);
    if (!sets_longer_side_) {
      return target.is_one_number ? KnownSize() : KnownSize::exactly(target.size);
    }
    const auto [height, width] = target.size;
    return height == width ? KnownSize{.longer_side = height} : KnownSize();
  }

  image::Size draw(image::Size in, TrainingProgress progress, RngKey key,
                   Params& params) const override {
    return choose(image::Box::whole(in), scaled(in, progress), key, params);
  }

 private:
  [[nodiscard]] image::Size scaled(image::Size in, TrainingProgress progress) const {
    const auto& target = sizes()->at(progress);
    return sets_longer_side_ ? by_longer_side(in, target.size) : by_shorter_side(in, target);
  }

  bool sets_longer_side_;
};

}  // namespace

std::unique_ptr<Stage> make_resize(const recipe::Setting& options) {
  options.declare("{size: null, interpolation: bilinear, side: shorter}");
  constexpr std::array<std::string_view, 2> kSides{"shorter", "longer"};
  const bool sets_longer_side = options.key("side").choice(kSides) == 1;
  // Saved recipes and loaders from before `side` existed must still match.
  if (!sets_longer_side) remove_option(options, "side");
  return std::make_unique<Resize>(options, sets_longer_side);
}

}  // namespace tarmill::augment
