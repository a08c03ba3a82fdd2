#include <cmath>

#include "common/augment/scaling_stage.h"
#include "common/augment/stages.h"

namespace tarmill {
namespace {

struct Interval {
  double low;
  double high;
};

Interval read_interval(const Setting& setting) {
  const auto ends = setting.items(2);
  const double low = ends[0].number(1e-3, 1e3);
  return {.low = low, .high = ends[1].number(low, 1e3)};
}

/// torchvision's RandomResizedCrop.
class RandomResizedCrop final : public ScalingStage {
 public:
  explicit RandomResizedCrop(const Setting& options)
      : size_(read_size(options.key("size"))),
        scale_(read_interval(options.key("scale"))),
        ratio_(read_interval(options.key("ratio"))) {}

  [[nodiscard]] std::optional<Size> fixed_size(std::optional<Size> /*in*/,
                                               std::int64_t /*position*/) const override {
    return size_;
  }

 private:
  [[nodiscard]] Scaling choose(Size in, Key key) const override {
    Random random(key);
    for (int attempt = 0; attempt < 10; ++attempt) {
      const double area =
          static_cast<double>(in.pixels()) * random.uniform(scale_.low, scale_.high);
      const double ratio = random.log_uniform(ratio_.low, ratio_.high);
      const double width = std::rint(std::sqrt(area * ratio));
      const double height = std::rint(std::sqrt(area / ratio));
      if (width < 1 || width > in.width || height < 1 || height > in.height) continue;
      Box box{.height = static_cast<int>(height), .width = static_cast<int>(width)};
      box.top = random.below(in.height - box.height + 1);
      box.left = random.below(in.width - box.width + 1);
      return {.from = box, .to = size_};
    }
    return {.from = central_box(in), .to = size_};
  }

  // The largest box of an allowed shape.
  [[nodiscard]] Box central_box(Size in) const {
    const auto side = [](double length) {
      return std::max(1, static_cast<int>(std::rint(length)));
    };
    const double ratio = static_cast<double>(in.width) / in.height;
    Box box = Box::whole(in);
    if (ratio < ratio_.low) box.height = side(in.width / ratio_.low);
    if (ratio > ratio_.high) box.width = side(in.height * ratio_.high);
    box.top = (in.height - box.height) / 2;
    box.left = (in.width - box.width) / 2;
    return box;
  }

  Size size_;
  Interval scale_;
  Interval ratio_;
};

}  // namespace

std::unique_ptr<Stage> make_random_resized_crop(const Setting& options) {
  options.declare("{size: null, scale: [0.08, 1], ratio: [0.75, 1.3333333333333333]}",
                  "{interpolation: bilinear}");
  return std::make_unique<RandomResizedCrop>(options);
}

}  // namespace tarmill
