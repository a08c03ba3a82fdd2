#pragma once

#include "common/augment/interpolation.h"
#include "common/augment/stage.h"

namespace tarmill::augment {

/// The base of stages that apply a few operations, with probability `p`.
class OperationStage : public Stage {
 public:
  /// Reads `p`, and `interpolation` and `fill` if the options have been declared with them.
  explicit OperationStage(const recipe::Setting& options);

  image::Size draw(image::Size in, TrainingProgress progress, RngKey key,
                   Params& params) const final;
  [[nodiscard]] image::Box needs(const Params& params, image::Box out) const final;
  void apply(const Params& params, image::ConstImageView in, image::ImageView out,
             Scratch& scratch) const final;
  [[nodiscard]] Effect effect(const Params& params) const final;
  void save(const Params& params, Choices& choices) const final;
  image::Size restore(image::Size in, const Choices& choices, Params& params) const final;

 private:
  [[nodiscard]] virtual Operations choose(image::Size in, Random& random) const = 0;

  void record(const Operations& operations, image::Size in, RngKey key, Params& params) const;

  double chance_;
  Interpolation interpolation_;
  image::Colour fill_{};
};

}  // namespace tarmill::augment
