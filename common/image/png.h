#pragma once

#include <memory>

#include "common/image/codec.h"

namespace tarmill {

/// Expands gray and palettes, scales 16 bits to 8, and drops alpha without blending.
[[nodiscard]] std::unique_ptr<Codec> make_png_codec();

[[nodiscard]] Bytes encode_png(ConstView picture);

}  // namespace tarmill
