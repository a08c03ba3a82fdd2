#include "common/image/resample.h"

#include <array>

#include "common/image/kernels.h"

namespace tarmill::image {
namespace {

// The largest intermediate image that `columns_then_rows` may hold.
constexpr std::int64_t kMaxPixelsBetweenPasses = 1 << 24;

/// The taps that were computed lately for one axis. Where images have one size, as img2dataset's
/// do, their crops have only a few dozen.
class RecentTaps {
 public:
  struct Key {
    Filter filter = Filter::bilinear;
    int from = 0;
    int to = 0;
    int first = 0;
    int count = 0;
    int alignment = 1;
    bool reversed = false;

    bool operator==(const Key&) const = default;
  };

  /// The result is valid until the next call.
  const Taps& get(const Key& key) {
    // Bilinear taps and those of large images are not worth the memory that they would pass
    // through.
    constexpr int kLargestKept = 1024;
    const bool is_kept =
        key.filter != Filter::bilinear && std::max(key.from, key.to) <= kLargestKept;
    const auto slot = static_cast<std::size_t>(key.from * 2 + (key.reversed ? 1 : 0)) % kSlots;
    auto& [known, taps] = slots_[is_kept ? slot : kSlots];
    if (known == key) return taps;
    known = {};
    taps.compute(key.filter, key.from, key.to, {.first = key.first, .count = key.count},
                 key.alignment);
    if (key.reversed) taps.reverse();
    known = key;
    return taps;
  }

 private:
  static constexpr std::size_t kSlots = 64;

  struct Slot {
    Key key;
    Taps taps;
  };

  std::array<Slot, kSlots + 1> slots_;
};

/// The two passes of a separable resize.
struct Passes {
  const Taps& vertical;
  const Taps& horizontal;
  ImageBuffer& intermediate;
  std::vector<std::int16_t>& transposed;

  // Filters into each row of `out` the line of `width` pixels that `line_for(row)` returns. A line
  // must stay valid while those of its group are made.
  template <class LineFor>
  void filter_lines(ImageView out, int width, const LineFor& line_for) {
    LineGroup group{.in_width = static_cast<std::size_t>(width),
                    .out_width = static_cast<std::size_t>(out.box.width)};
    for (int row = 0; row < out.box.height;) {
      for (std::size_t i = 0; i < LineGroup::kLines; ++i, ++row) {
        const bool exists = row < out.box.height;
        group.in[i] = exists ? line_for(row) : group.in[0];
        group.out[i] = exists ? out.row(out.box.top + row) : group.out[0];
      }
      blend_columns(group, horizontal, transposed);
    }
  }

  void filter_rows(ConstImageView in, int row, std::span<std::uint8_t> out) const {
    const Range rows = vertical.inputs(row);
    blend_rows(in.row(in.box.top + rows.first), in.stride, {vertical.weights(row), rows.count},
               out);
  }

  // Filters vertically first, which is faster: the vertical pass is the cheap one per pixel, and it
  // yields a few lines at a time, which stay in cache.
  void rows_then_columns(ConstImageView in, ImageView out) {
    const ImageView lines = intermediate.view({.height = LineGroup::kLines, .width = in.box.width});
    filter_lines(out, in.box.width, [&](int row) {
      std::uint8_t* const line = lines.row(row % lines.box.height);
      filter_rows(in, row, {line, lines.row_bytes()});
      return line;
    });
  }

  // Filters horizontally first, as Pillow does. The order shows in the result where the first pass
  // overshoots and is clipped.
  void columns_then_rows(ConstImageView in, ImageView out) {
    const ImageView narrow = intermediate.view({.height = in.box.height, .width = out.box.width});
    filter_lines(narrow, in.box.width, [&](int row) { return in.row(in.box.top + row); });
    for (int row = 0; row < out.box.height; ++row) {
      filter_rows(narrow, row, {out.row(out.box.top + row), out.row_bytes()});
    }
  }
};

}  // namespace

Box Scaling::needs(Box out) const {
  const Range rows =
      inputs_for(filter, from.height, to.height, {.first = out.top, .count = out.height});
  const Range columns =
      inputs_for(filter, from.width, to.width, {.first = out.left, .count = out.width});
  return {.top = from.top + rows.first,
          .left = from.left + columns.first,
          .height = rows.count,
          .width = columns.count};
}

void Scaling::apply(ConstImageView in, ImageView out) const {
  // Each thread reuses its memory from image to image.
  thread_local RecentTaps vertical;
  thread_local RecentTaps horizontal;
  thread_local ImageBuffer intermediate;
  thread_local std::vector<std::int16_t> transposed;
  Passes passes{.vertical = vertical.get({.filter = filter,
                                          .from = from.height,
                                          .to = to.height,
                                          .first = out.box.top,
                                          .count = out.box.height}),
                .horizontal = horizontal.get({.filter = filter,
                                              .from = from.width,
                                              .to = to.width,
                                              .first = out.box.left,
                                              .count = out.box.width,
                                              .alignment = 2,
                                              .reversed = mirrored}),
                .intermediate = intermediate,
                .transposed = transposed};
  in = in.crop(needs(out.box));
  const bool overshoots = filter == Filter::bicubic || filter == Filter::lanczos;
  if (overshoots && std::int64_t{from.height} * to.width <= kMaxPixelsBetweenPasses) {
    passes.columns_then_rows(in, out);
  } else {
    passes.rows_then_columns(in, out);
  }
}

}  // namespace tarmill::image
