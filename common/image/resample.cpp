#include "common/image/resample.h"

#include "common/image/kernels.h"
#include "common/image/taps.h"

namespace tarmill {

Box Scaling::needs(Box out) const {
  const Range rows = inputs_for(from.height, to.height, {.first = out.top, .count = out.height});
  const Range columns = inputs_for(from.width, to.width, {.first = out.left, .count = out.width});
  return {.top = from.top + rows.first,
          .left = from.left + columns.first,
          .height = rows.count,
          .width = columns.count};
}

void Scaling::apply(ConstView in, View out, bool mirrored) const {
  thread_local Taps down;
  thread_local Taps across;
  thread_local std::array<Bytes, 2> lines;
  down.compute(from.height, to.height, {.first = out.box.top, .count = out.box.height});
  across.compute(from.width, to.width, {.first = out.box.left, .count = out.box.width});
  if (mirrored) across.reverse();
  in = in.crop(needs(out.box));
  for (Bytes& line : lines) line.resize(in.row_bytes() + line_padding(across));

  // Rows first: that pass is the cheap one per pixel, and it leaves lines, which stay in cache.
  for (int y = 0; y < out.box.height; y += 2) {
    LinePair pair{};
    for (std::size_t i = 0; i < lines.size(); ++i) {
      const int row = std::min(y + static_cast<int>(i), out.box.height - 1);
      const Range rows = down.inputs(row);
      blend_rows(in.row(in.box.top + rows.first), in.stride, {down.weights(row), rows.count},
                 {lines[i].data(), in.row_bytes()});
      pair.in[i] = lines[i].data();
      pair.out[i] = out.row(out.box.top + row);
    }
    blend_columns(pair, across, out.box.width);
  }
}

}  // namespace tarmill
