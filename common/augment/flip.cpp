#include "common/augment/stages.h"
#include "common/image/kernels.h"

namespace tarmill::augment {
namespace {

class Flip final : public Stage {
 public:
  explicit Flip(double chance) : chance_(chance) {}

  image::Size draw(image::Size in, TrainingProgress /*progress*/, RngKey key,
                   Params& params) const override {
    params.set(Choice{.mirrored = Random(key).uniform() < chance_, .width = in.width});
    return in;
  }

  [[nodiscard]] image::Box needs(const Params& params, image::Box out) const override {
    const auto choice = params.get<Choice>();
    if (choice.mirrored) out.left = choice.width - out.right();
    return out;
  }

  [[nodiscard]] Region shows(const Params& params, Region out) const override {
    const auto [mirrored, width] = params.get<Choice>();
    if (mirrored) out.columns = {width - out.columns.end, width - out.columns.start};
    return out;
  }

  void apply(const Params& params, image::ConstImageView in, image::ImageView out,
             Scratch& /*scratch*/) const override {
    if (!params.get<Choice>().mirrored) {
      image::copy_pixels(in, out);
      return;
    }
    const int left = needs(params, out.box).left;
    for (int y = out.box.top; y < out.box.bottom(); ++y) {
      image::mirror_row(in.at(y, left), out.box.width, out.row(y));
    }
  }

  [[nodiscard]] Effect effect(const Params& params) const override {
    return params.get<Choice>().mirrored ? Effect::mirror : Effect::none;
  }

  void save(const Params& params, Choices& choices) const override {
    choices.flipped = params.get<Choice>().mirrored;
  }

  image::Size restore(image::Size in, const Choices& choices, Params& params) const override {
    params.set(Choice{.mirrored = choices.flipped, .width = in.width});
    return in;
  }

 private:
  struct Choice {
    bool mirrored = false;
    int width = 0;
  };

  double chance_;
};

}  // namespace

std::unique_ptr<Stage> make_flip(const recipe::Setting& options) {
  options.declare("{p: 0.5}");
  return std::make_unique<Flip>(options.key("p").number(0, 1));
}

}  // namespace tarmill::augment
