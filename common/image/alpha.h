#pragma once

#include "common/image/image.h"

/// Transparency, which is kept apart from an image as one byte for each pixel, row by row.
namespace tarmill::image {

[[nodiscard]] Bytes alpha_of(ByteView rgba);

/// Copies the colours of `rgba`, which has a pixel for each of `out`.
void copy_without_alpha(ByteView rgba, ImageView out);

/// Lays the whole image `in` over a plain background.
void blend(ConstImageView in, ByteView alpha, Colour background, ImageView out);

}  // namespace tarmill::image
