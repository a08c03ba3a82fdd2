#include <cmath>

#include "common/augment/stages.h"
#include "common/augment/window_stage.h"

namespace tarmill::augment {
namespace {

/// torchvision's CenterCrop, which pads a small image with black.
class CenterCrop final : public WindowStage {
 public:
  explicit CenterCrop(const recipe::Setting& size) : WindowStage(Border()), sizes_(size) {}

  [[nodiscard]] const SizeSchedule* sizes() const override { return &sizes_; }

 private:
  [[nodiscard]] image::Box choose(image::Size in, TrainingProgress progress,
                                  RngKey /*key*/) const override {
    const auto start = [](int surplus) {
      return surplus < 0 ? surplus / 2 : static_cast<int>(std::rint(surplus / 2.0));
    };
    const auto [height, width] = sizes_.at(progress).size;
    return {.top = start(in.height - height),
            .left = start(in.width - width),
            .height = height,
            .width = width};
  }

  SizeSchedule sizes_;
};

}  // namespace

std::unique_ptr<Stage> make_center_crop(const recipe::Setting& options) {
  options.declare("{size: null}");
  return std::make_unique<CenterCrop>(options.key("size"));
}

}  // namespace tarmill::augment
