#pragma once

#include <cmath>
#include <utility>

#include "common/image/image.h"

namespace tarmill::augment {

/// A part of an image whose edges may lie within pixels, as they do after scaling.
struct Region {
  /// The extent along one axis. Pixel i spans [i, i + 1].
  struct Span {
    double start = 0;
    double end = 0;
  };

  Span rows;
  Span columns;

  [[nodiscard]] static Region whole(image::Size size) {
    return {.rows = {.end = static_cast<double>(size.height)},
            .columns = {.end = static_cast<double>(size.width)}};
  }

  /// Returns the nearest box of whole pixels, which is empty only if the region is.
  [[nodiscard]] image::Box rounded() const {
    if (rows.start >= rows.end || columns.start >= columns.end) return {};
    const auto round = [](Span span) {
      const auto first = static_cast<int>(std::lround(span.start));
      const auto end = static_cast<int>(std::lround(span.end));
      return end > first ? std::pair(first, end - first)
                         : std::pair(static_cast<int>((span.start + span.end) / 2), 1);
    };
    const auto [top, height] = round(rows);
    const auto [left, width] = round(columns);
    return {.top = top, .left = left, .height = height, .width = width};
  }
};

}  // namespace tarmill::augment
