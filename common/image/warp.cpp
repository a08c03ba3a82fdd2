#include "common/image/warp.h"

#include <cmath>

#include "common/base/portable_math.h"
#include "common/image/effect_kernels.h"
#include "common/image/margin.h"

namespace tarmill::image {
namespace {

// Fills the columns of row `y` whose source lies outside the image. Returns the other columns,
// which are always adjacent.
template <class Test>
Range fill_outside(ImageView out, int y, Colour fill, const Test& is_inside) {
  int first = 0;
  int end = out.box.width;
  while (first < end && !is_inside(first)) ++first;
  while (first < end && !is_inside(end - 1)) --end;
  fill_row(out.at(y, 0), first, fill);
  fill_row(out.at(y, end), out.box.width - end, fill);
  return {.first = first, .count = end - first};
}

/// A `Warp::Axis` along one row, in Pillow's fixed point, so that a point on the border of two
/// pixels goes to the same one as in Pillow.
class FixedAxis {
 public:
  FixedAxis(const Warp::Axis& axis, int y)
      : step_(fixed(axis.by_x)), start_(fixed(axis.at_centre(0, 0)) + y * fixed(axis.by_y)) {}

  [[nodiscard]] std::int64_t pixel_at(int x) const { return (start_ + x * step_) >> kBits; }

 private:
  static constexpr int kBits = 16;

  static std::int64_t fixed(double value) {
    return static_cast<std::int64_t>(std::floor(value * (1 << kBits) + 0.5));
  }

  std::int64_t step_;
  std::int64_t start_;
};

template <class Number>
bool lies_in(Box whole, Number row, Number column) {
  return row >= 0 && row < whole.height && column >= 0 && column < whole.width;
}

void warp_nearest(ConstImageView in, const Warp& map, Colour fill, ImageView out) {
  for (int y = 0; y < out.box.height; ++y) {
    const FixedAxis row(map.row, y);
    const FixedAxis column(map.column, y);
    const auto [first, count] = fill_outside(
        out, y, fill, [&](int x) { return lies_in(in.box, row.pixel_at(x), column.pixel_at(x)); });
    std::uint8_t* to = out.at(y, first);
    for (int x = first; x < first + count; ++x, to += kChannels) {
      std::memcpy(to, in.data + row.pixel_at(x) * in.stride + column.pixel_at(x) * kChannels,
                  kChannels);
    }
  }
}

void warp_interpolated(ConstImageView in, const Warp& map, const WarpStyle& style, ImageView out,
                       ImageBuffer& scratch) {
  const bool is_cubic = style.filter == Filter::bicubic;
  const auto sample = is_cubic ? sample_bicubic : sample_bilinear;
  const ImageView padded = scratch.view(with_margin(in.box, is_cubic ? 2 : 1));
  copy_pixels(in, padded.crop(in.box));
  repeat_edges(padded, in.box);
  for (int y = 0; y < out.box.height; ++y) {
    const auto [first, count] = fill_outside(out, y, style.fill, [&](int x) {
      return lies_in(in.box, map.row.at_centre(y, x), map.column.at_centre(y, x));
    });
    sample(padded,
           {.x = static_cast<float>(map.column.at_centre(y, first) - 0.5),
            .y = static_cast<float>(map.row.at_centre(y, first) - 0.5),
            .x_step = static_cast<float>(map.column.by_x),
            .y_step = static_cast<float>(map.row.by_x),
            .count = count},
           out.at(y, first));
  }
}

}  // namespace

Warp Warp::rotation(double degrees, Size image) {
  const double sine = sin_pi(degrees / 180);
  const double cosine = cos_pi(degrees / 180);
  const double x = image.width / 2.0;
  const double y = image.height / 2.0;
  return {.column = {.by_x = cosine, .by_y = -sine, .offset = x - x * cosine + y * sine},
          .row = {.by_x = sine, .by_y = cosine, .offset = y - x * sine - y * cosine}};
}

void warp(ConstImageView in, const Warp& map, const WarpStyle& style, ImageView out,
          ImageBuffer& scratch) {
  if (style.filter == Filter::nearest) {
    warp_nearest(in, map, style.fill, out);
  } else {
    warp_interpolated(in, map, style, out, scratch);
  }
}

void translate(ConstImageView in, int down, int right, Colour fill, ImageView out) {
  for (int y = 0; y < out.box.height; ++y) {
    const auto [first, count] =
        fill_outside(out, y, fill, [&](int x) { return lies_in(in.box, y - down, x - right); });
    if (count > 0) std::copy_n(in.at(y - down, first - right), count * kChannels, out.at(y, first));
  }
}

}  // namespace tarmill::image
