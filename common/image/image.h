#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <type_traits>

#include "common/base/bytes.h"

namespace tarmill::image {

/// Every image is 8-bit RGB.
inline constexpr int kChannels = 3;

using Colour = std::array<std::uint8_t, kChannels>;

struct Size {
  int height = 0;
  int width = 0;

  [[nodiscard]] std::int64_t pixels() const { return std::int64_t{height} * width; }
  [[nodiscard]] std::size_t bytes() const { return static_cast<std::size_t>(pixels()) * kChannels; }
  bool operator==(const Size&) const = default;
};

/// Rows [top, bottom) and columns [left, right) of an image.
struct Box {
  int top = 0;
  int left = 0;
  int height = 0;
  int width = 0;

  [[nodiscard]] static Box whole(Size size) { return {.height = size.height, .width = size.width}; }
  [[nodiscard]] int bottom() const { return top + height; }
  [[nodiscard]] int right() const { return left + width; }
  [[nodiscard]] Size size() const { return {.height = height, .width = width}; }
  bool operator==(const Box&) const = default;

  [[nodiscard]] Box moved_by(int rows, int columns) const {
    return {.top = top + rows, .left = left + columns, .height = height, .width = width};
  }

  /// Returns the intersection, which may be empty.
  [[nodiscard]] Box overlap(Box other) const {
    Box both{.top = std::max(top, other.top), .left = std::max(left, other.left)};
    both.height = std::max(std::min(bottom(), other.bottom()) - both.top, 0);
    both.width = std::max(std::min(right(), other.right()) - both.left, 0);
    return both;
  }
};

/// A non-owning view of the part `box` of an image. Coordinates are the whole image's, so code
/// reads the same whether the whole image is in memory or only the part that is needed.
template <class Byte>
struct BasicImageView {
  Byte* data = nullptr;
  Box box;
  std::ptrdiff_t stride = 0;  // Bytes from one row to the next.

  /// Views rows that have no gap between them.
  [[nodiscard]] static BasicImageView dense(Byte* data, Box box) {
    return {.data = data, .box = box, .stride = std::ptrdiff_t{box.width} * kChannels};
  }

  [[nodiscard]] Byte* at(int y, int x) const {
    return data + (y - box.top) * stride + std::ptrdiff_t{x - box.left} * kChannels;
  }
  [[nodiscard]] Byte* row(int y) const { return at(y, box.left); }
  [[nodiscard]] std::size_t row_bytes() const {
    return static_cast<std::size_t>(box.width) * kChannels;
  }

  /// Requires that `part` lies within `box`.
  [[nodiscard]] BasicImageView crop(Box part) const {
    return {.data = at(part.top, part.left), .box = part, .stride = stride};
  }

  operator BasicImageView<const Byte>() const  // NOLINT(google-explicit-constructor)
    requires(!std::is_const_v<Byte>)
  {
    return {.data = data, .box = box, .stride = stride};
  }
};

using ImageView = BasicImageView<std::uint8_t>;
using ConstImageView = BasicImageView<const std::uint8_t>;

/// Copies the pixels of `out.box`, which `in` must cover.
inline void copy_pixels(ConstImageView in, ImageView out) {
  for (int y = out.box.top; y < out.box.bottom(); ++y) {
    std::memcpy(out.row(y), in.at(y, out.box.left), out.row_bytes());
  }
}

inline void fill_row(std::uint8_t* row, int width, Colour colour) {
  if (colour[0] == colour[1] && colour[1] == colour[2]) {
    std::fill_n(row, width * kChannels, colour[0]);
    return;
  }
  for (int x = 0; x < width; ++x, row += kChannels) std::memcpy(row, colour.data(), kChannels);
}

inline void fill_pixels(ImageView out, Colour colour) {
  for (int y = out.box.top; y < out.box.bottom(); ++y) fill_row(out.row(y), out.box.width, colour);
}

/// Reusable memory for one image at a time. It allocates only to grow.
class ImageBuffer {
 public:
  /// This many bytes may be written past a view's last pixel.
  static constexpr std::size_t kSlackBytes = 192;

  /// Returns a view with unspecified pixels, and invalidates earlier views.
  [[nodiscard]] ImageView view(Box box) {
    if (const std::size_t size = box.size().bytes() + kSlackBytes; size > bytes_.size()) {
      bytes_ = Bytes();  // Free first, so that both blocks are never held at once.
      bytes_.resize(size);
    }
    return ImageView::dense(bytes_.data(), box);
  }

 private:
  Bytes bytes_;
};

}  // namespace tarmill::image
