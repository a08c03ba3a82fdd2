#include <cmath>

#include "common/augment/box_sampler.h"
#include "common/augment/scaling_stage.h"
#include "common/augment/stages.h"

namespace tarmill::augment {
namespace {

/// torchvision's RandomResizedCrop.
class RandomResizedCrop final : public ScalingStage {
 public:
  explicit RandomResizedCrop(const recipe::Setting& options)
      : ScalingStage(options), box_sampler_(options, 1e-3) {}

  image::Size draw(image::Size in, TrainingProgress progress, RngKey key,
                   Params& params) const override {
    const auto box =
        box_sampler_.draw(in, key, [in](int width, int height) -> std::optional<image::Size> {
          if (width < 1 || width > in.width || height < 1 || height > in.height)
            return std::nullopt;
          return image::Size{.height = height, .width = width};
        });
    return choose(box ? *box : central_box(in), sizes()->at(progress).size, key, params);
  }

  void save(const Params& params, Choices& choices) const override {
    choices.crop = params.get<image::Scaling>().from;
  }

  image::Size restore(image::Size in, const Choices& choices, Params& params) const override {
    require_within(choices.crop, in, "crop");
    if (choices.crop.size().pixels() == 0) throw DataError("its crop is empty");
    return choose(choices.crop, sizes()->at({}).size, kReplayKey, params);
  }

 private:
  // Returns the largest central box with an allowed aspect ratio.
  [[nodiscard]] image::Box central_box(image::Size in) const {
    const auto side = [](double length) {
      return std::max(1, static_cast<int>(std::rint(length)));
    };
    const auto [narrowest, widest] = box_sampler_.ratio;
    const double ratio = static_cast<double>(in.width) / in.height;
    image::Box box = image::Box::whole(in);
    if (ratio < narrowest) box.height = side(in.width / narrowest);
    if (ratio > widest) box.width = side(in.height * widest);
    box.top = (in.height - box.height) / 2;
    box.left = (in.width - box.width) / 2;
    return box;
  }

  BoxSampler box_sampler_;
};

}  // namespace

std::unique_ptr<Stage> make_random_resized_crop(const recipe::Setting& options) {
  options.declare(
      "{size: null, scale: [0.08, 1], ratio: [0.75, 1.3333333333333333], interpolation: bilinear}");
  return std::make_unique<RandomResizedCrop>(options);
}

}  // namespace tarmill::augment
