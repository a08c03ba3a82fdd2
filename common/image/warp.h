#pragma once

#include "common/image/image.h"
#include "common/image/taps.h"

namespace tarmill::image {

/// An affine map from each point of the output to its source in the input. Pixels have their
/// centres at halves.
struct Warp {
  /// One source coordinate: by_x * x + by_y * y + offset.
  struct Axis {
    double by_x = 0;
    double by_y = 0;
    double offset = 0;

    [[nodiscard]] double at_centre(int y, int x) const {
      return by_x * (x + 0.5) + by_y * (y + 0.5) + offset;
    }
  };

  Axis column{.by_x = 1};
  Axis row{.by_y = 1};

  /// Rotates counter-clockwise about the image's centre.
  [[nodiscard]] static Warp rotation(double degrees, Size image);
};

struct WarpStyle {
  Filter filter = Filter::nearest;  // Or bilinear or bicubic.
  Colour fill{};                    // The colour where the source lies outside the image.
};

/// `in` and `out` are whole images of one size, and do not overlap.
void warp(ConstImageView in, const Warp& map, const WarpStyle& style, ImageView out,
          ImageBuffer& scratch);

/// Moves an image by whole pixels. `in` and `out` are as for `warp`.
void translate(ConstImageView in, int down, int right, Colour fill, ImageView out);

}  // namespace tarmill::image
