#pragma once

#include <cstdint>

#include "common/augment/stage.h"

namespace tarmill::augment {

/// What lies outside an image. The names are torchvision's padding modes.
struct Border {
  enum class Mode : std::uint8_t { constant, edge, reflect, symmetric };
  Mode mode = Mode::constant;
  image::Colour fill{};
};

/// The base of stages that cut a window, which may reach outside the image.
class WindowStage : public Stage {
 public:
  explicit WindowStage(Border border) : border_(border) {}

  image::Size draw(image::Size in, TrainingProgress progress, RngKey key,
                   Params& params) const final;
  [[nodiscard]] image::Box needs(const Params& params, image::Box out) const final;
  [[nodiscard]] Region shows(const Params& params, Region out) const final;
  void apply(const Params& params, image::ConstImageView in, image::ImageView out,
             Scratch& scratch) const final;

 protected:
  struct Window {
    image::Box box;  // In the image's coordinates.
    image::Size image;
  };

 private:
  /// Returns the window, in the image's coordinates.
  [[nodiscard]] virtual image::Box choose(image::Size in, TrainingProgress progress,
                                          RngKey key) const = 0;

  Border border_;
};

}  // namespace tarmill::augment
