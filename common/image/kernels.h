#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "common/image/image.h"
#include "common/image/taps.h"

/// The inner loops over pixels. Each is compiled for several instruction sets, of which the best is
/// chosen at run time, and all give the same bytes.
namespace tarmill::image {

struct RowWeights {
  const std::int16_t* values;  // Followed by a zero if `count` is odd.
  int count;
};

/// Writes the weighted sum of consecutive rows, each as long as `out`.
void blend_rows(const std::uint8_t* first_row, std::ptrdiff_t stride, RowWeights weights,
                std::span<std::uint8_t> out);

/// Lines of pixels that are filtered together. A line may be given more than once.
struct LineGroup {
  static constexpr std::size_t kLines = 8;

  std::array<const std::uint8_t*, kLines> in{};
  std::array<std::uint8_t*, kLines> out{};
  std::size_t in_width = 0;
  std::size_t out_width = 0;
};

/// Filters along each line. `taps` must start at even inputs. `scratch` is memory to reuse.
void blend_columns(const LineGroup& lines, const Taps& taps, std::vector<std::int16_t>& scratch);

/// Writes `width` pixels in reverse order.
void mirror_row(const std::uint8_t* in, int width, std::uint8_t* out);

}  // namespace tarmill::image
