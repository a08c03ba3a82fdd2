#pragma once

#include <limits>

#include "common/base/array.h"
#include "common/base/buffer_pool.h"
#include "common/image/image.h"
#include "python/native/planes.h"

namespace tarmill::python {

/// Makes the tensor that a model on the CPU takes, in one pass over reused memory; PyTorch would
/// take three passes over fresh pages. Any thread may use it.
class Normalizer {
 public:
  explicit Normalizer(const Levels& levels) : levels_(levels) {}

  /// Converts u8 [count, height, width, 3] to f32 [count, 3, height, width].
  [[nodiscard]] Array operator()(ByteView pixels, std::int64_t count, image::Size size) const;

 private:
  Levels levels_;
  BufferPool pool_{std::numeric_limits<std::size_t>::max()};
};

}  // namespace tarmill::python
