#pragma once

#include "common/image/image.h"

namespace tarmill {

/// Scales the region `from` of a picture to the size `to`. The filter never reads outside `from`.
struct Scaling {
  Box from;
  Size to;

  /// The pixels that the part `out` of the result is made of.
  [[nodiscard]] Box needs(Box out) const;

  /// Makes `out.box` of the result from `in`, which must cover `needs(out.box)`. Integer
  /// arithmetic, so the bytes are the same on every processor; within 2 levels of Pillow's.
  /// If `mirrored`, each row of `out` is written from right to left.
  void apply(ConstView in, View out, bool mirrored = false) const;
};

}  // namespace tarmill
