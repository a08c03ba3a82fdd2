#pragma once

#include <cstdint>

#include "common/augment/stage.h"

namespace tarmill {

/// What lies outside a picture. The names are torchvision's padding modes.
struct Border {
  enum class Mode : std::uint8_t { constant, edge, reflect, symmetric };
  Mode mode = Mode::constant;
  std::uint8_t fill = 0;
};

/// The base of stages that cut a window of fixed size, which may reach outside the picture.
class WindowStage : public Stage {
 public:
  struct Corner {
    int top = 0;
    int left = 0;
  };

  WindowStage(Size size, Border border) : size_(size), border_(border) {}

  [[nodiscard]] std::optional<Size> fixed_size(std::optional<Size> in,
                                               std::int64_t position) const final;
  Size draw(Size in, std::int64_t position, Key key, Params& params) const final;
  [[nodiscard]] Box needs(const Params& params, Box out) const final;
  void apply(const Params& params, ConstView in, View out) const final;

 private:
  /// Where the window starts, in the picture's coordinates.
  [[nodiscard]] virtual Corner choose(Size in, Size window, Key key) const = 0;

  Size size_;
  Border border_;
};

}  // namespace tarmill
