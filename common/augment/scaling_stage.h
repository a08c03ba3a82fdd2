#pragma once

#include "common/augment/interpolation.h"
#include "common/augment/stage.h"
#include "common/image/resample.h"

namespace tarmill::augment {

/// The base of stages that scale a part of the image. It reads `size` and `interpolation`.
class ScalingStage : public Stage {
 public:
  explicit ScalingStage(const recipe::Setting& options)
      : sizes_(options.key("size")),
        interpolation_(Interpolation::for_scaling(options.key("interpolation"))) {}

  [[nodiscard]] const SizeSchedule* sizes() const final { return &sizes_; }

  [[nodiscard]] image::Box needs(const Params& params, image::Box out) const final {
    return params.get<image::Scaling>().needs(out);
  }

  [[nodiscard]] Region shows(const Params& params, Region out) const final {
    const auto scaling = params.get<image::Scaling>();
    const auto unscaled = [](Region::Span span, int first, int from, int to) {
      return Region::Span{first + span.start * from / to, first + span.end * from / to};
    };
    const image::Box from = scaling.from;
    return {.rows = unscaled(out.rows, from.top, from.height, scaling.to.height),
            .columns = unscaled(out.columns, from.left, from.width, scaling.to.width)};
  }

  void apply(const Params& params, image::ConstImageView in, image::ImageView out,
             Scratch& /*scratch*/) const final {
    params.get<image::Scaling>().apply(in, out);
  }

  [[nodiscard]] Effect effect(const Params& /*params*/) const final { return Effect::scaling; }

  [[nodiscard]] bool fuse_mirror(Params& params) const final {
    auto scaling = params.get<image::Scaling>();
    scaling.mirrored = true;
    params.set(scaling);
    return true;
  }

 protected:
  /// Records in `params` that `from` is scaled to `to`, with a filter drawn by `key`, and returns
  /// `to`.
  image::Size choose(image::Box from, image::Size to, RngKey key, Params& params) const {
    params.set(image::Scaling{.from = from, .to = to, .filter = interpolation_.draw(key)});
    return to;
  }

 private:
  SizeSchedule sizes_;
  Interpolation interpolation_;
};

}  // namespace tarmill::augment
