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

/// The base of stages that cut a window of fixed size, which may reach outside the image.
class WindowStage : public Stage {
 public:
  struct Corner {
    int top = 0;
    int left = 0;
  };

  WindowStage(const recipe::Setting& size, Border border) : sizes_(size), border_(border) {}

  [[nodiscard]] const SizeSchedule* sizes() const final { return &sizes_; }
  image::Size draw(image::Size in, TrainingProgress progress, RngKey key,
                   Params& params) const final;
  [[nodiscard]] image::Box needs(const Params& params, image::Box out) const final;
  [[nodiscard]] Region shows(const Params& params, Region out) const final;
  void apply(const Params& params, image::ConstImageView in, image::ImageView out,
             Scratch& scratch) const final;

 protected:
  struct Window {
    Corner corner;
    image::Size image;
  };

 private:
  /// Returns the window's top left corner, in the image's coordinates.
  [[nodiscard]] virtual Corner choose(image::Size in, image::Size window, RngKey key) const = 0;

  SizeSchedule sizes_;
  Border border_;
};

}  // namespace tarmill::augment
