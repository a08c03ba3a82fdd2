#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

#include "common/image/image.h"
#include "common/image/taps.h"

/// The inner loops over pixels. Each is compiled for several instruction sets, of which the best is
/// chosen at run time, and all give the same bytes.
namespace tarmill {

struct RowWeights {
  const std::int16_t* values;  // Followed by a zero if `count` is odd.
  int count;
};

/// The weighted sum of consecutive rows, each as long as `out`.
void blend_rows(const std::uint8_t* first_row, std::ptrdiff_t stride, RowWeights weights,
                std::span<std::uint8_t> out);

/// Filters a line of pixels into `width` others. Reads up to `line_padding` bytes past its end.
void blend_columns(const std::uint8_t* line, const Taps& taps, int width, std::uint8_t* out);

[[nodiscard]] inline std::size_t line_padding(const Taps& taps) {
  return static_cast<std::size_t>(taps.pairs()) * 2 * kChannels + 16;
}

/// Writes `width` pixels in reverse order.
void mirror_row(const std::uint8_t* in, int width, std::uint8_t* out);

}  // namespace tarmill
