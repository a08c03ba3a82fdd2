#pragma once

#include <memory>

#include "common/image/codec.h"

namespace tarmill::image::jpeg {

/// The JPEG codec uses our own decoder where it applies, and libjpeg for the rest. Its pixels and
/// errors are always libjpeg's.
[[nodiscard]] std::unique_ptr<Codec> make_jpeg_codec();

/// Returns a table that lets the codec jump to any box of `image`, and takes at most 3% of the
/// image's size. Empty if the image is small, damaged, progressive, or of a kind that is left to
/// libjpeg.
[[nodiscard]] Bytes make_seek_table(ByteView image);

}  // namespace tarmill::image::jpeg
