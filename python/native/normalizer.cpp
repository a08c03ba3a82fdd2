#include "python/native/normalizer.h"

namespace tarmill::python {

Array Normalizer::operator()(ByteView pixels, std::int64_t count, image::Size size) const {
  const Buffer buffer = pool_.take(pixels.size() * sizeof(float));
  // Two spare buffers suffice: a training loop holds one batch while the next is made. More buffers
  // come back only from a script that kept its batches.
  pool_.keep_at_most(pool_.in_use() + 2 * buffer.bytes.size());

  auto* const floats = reinterpret_cast<float*>(buffer.bytes.data());
  for (std::size_t first = 0; first < pixels.size(); first += size.bytes())
    write_planes(pixels.subspan(first, size.bytes()), levels_, floats + first);
  return {.dtype = DType::f32,
          .shape = {count, image::kChannels, size.height, size.width},
          .bytes = buffer.bytes,
          .owner = buffer.owner};
}

}  // namespace tarmill::python
