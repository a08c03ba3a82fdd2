#pragma once

#include "common/image/image.h"

namespace tarmill::image {

inline constexpr int kUpright = 1;

/// Returns the EXIF orientation of a JPEG, PNG or WebP, from 1 to 8, or `kUpright` if it has none.
[[nodiscard]] int exif_orientation(ByteView file);

/// Returns the whole image `in`, rotated and mirrored as `orientation` says, in `buffer`.
[[nodiscard]] ConstImageView apply_orientation(ConstImageView in, int orientation,
                                               ImageBuffer& buffer);

}  // namespace tarmill::image
