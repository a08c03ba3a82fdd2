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

void Scaling::apply(ConstView in, View out) const {
  thread_local Taps down;
  thread_local Taps across;
  thread_local Bytes line;
  down.compute(from.height, to.height, {.first = out.box.top, .count = out.box.height});
  across.compute(from.width, to.width, {.first = out.box.left, .count = out.box.width});
  in = in.crop(needs(out.box));
  line.resize(in.row_bytes() + line_padding(across));

  // Rows first: that pass is the cheap one per pixel, and it leaves one line, which stays in cache.
  for (int y = 0; y < out.box.height; ++y) {
    const Range rows = down.inputs(y);
    blend_rows(in.row(in.box.top + rows.first), in.stride, {down.weights(y), rows.count},
               {line.data(), in.row_bytes()});
    blend_columns(line.data(), across, out.box.width, out.row(out.box.top + y));
  }
}

}  // namespace tarmill
