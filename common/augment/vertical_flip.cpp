#include "common/augment/stages.h"

namespace tarmill::augment {
namespace {

/// torchvision's RandomVerticalFlip.
class VerticalFlip final : public Stage {
 public:
  explicit VerticalFlip(double chance) : chance_(chance) {}

  image::Size draw(image::Size in, TrainingProgress /*progress*/, RngKey key,
                   Params& params) const override {
    params.set(Choice{.flipped = Random(key).uniform() < chance_, .height = in.height});
    return in;
  }

  [[nodiscard]] image::Box needs(const Params& params, image::Box out) const override {
    const auto [flipped, height] = params.get<Choice>();
    if (flipped) out.top = height - out.bottom();
    return out;
  }

  [[nodiscard]] Region shows(const Params& params, Region out) const override {
    const auto [flipped, height] = params.get<Choice>();
    if (flipped) out.rows = {height - out.rows.end, height - out.rows.start};
    return out;
  }

  void apply(const Params& params, image::ConstImageView in, image::ImageView out,
             Scratch& /*scratch*/) const override {
    const auto [flipped, height] = params.get<Choice>();
    for (int y = out.box.top; y < out.box.bottom(); ++y) {
      std::memcpy(out.row(y), in.at(flipped ? height - 1 - y : y, out.box.left), out.row_bytes());
    }
  }

  [[nodiscard]] Effect effect(const Params& params) const override {
    return params.get<Choice>().flipped ? Effect::other : Effect::none;
  }

 private:
  struct Choice {
    bool flipped = false;
    int height = 0;
  };

  double chance_;
};

}  // namespace

std::unique_ptr<Stage> make_vertical_flip(const recipe::Setting& options) {
  options.declare("{p: 0.5}");
  return std::make_unique<VerticalFlip>(options.key("p").number(0, 1));
}

}  // namespace tarmill::augment
