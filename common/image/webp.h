#pragma once

#include <memory>

#include "common/image/codec.h"

namespace tarmill::image {

/// The WebP codec reads lossy and lossless files, and drops alpha. An animation is its first frame.
[[nodiscard]] std::unique_ptr<Codec> make_webp_codec();

/// The data of the first chunk of that type; empty if there is none.
[[nodiscard]] ByteView find_webp_chunk(ByteView file, const char* type);

}  // namespace tarmill::image
