#pragma once

#include <memory>

#include "common/image/codec.h"

namespace tarmill::image {

/// The PNG codec expands gray and palettes, scales 16 bits to 8, and drops alpha without blending.
[[nodiscard]] std::unique_ptr<Codec> make_png_codec();
/// libpng alone, whose pixels and errors that codec has.
[[nodiscard]] std::unique_ptr<Codec> make_libpng_codec();

/// The data of the first chunk of that type; empty if there is none.
[[nodiscard]] ByteView find_png_chunk(ByteView file, std::string_view type);

[[nodiscard]] Bytes encode_png(ConstImageView image);
/// `pixels` has one byte for each pixel, row by row.
[[nodiscard]] Bytes encode_gray_png(ByteView pixels, Size size);

/// The most bytes that `encode_png` or `encode_gray_png` can return.
[[nodiscard]] std::uint64_t png_size_limit(Size size, int channels = kChannels);

}  // namespace tarmill::image
