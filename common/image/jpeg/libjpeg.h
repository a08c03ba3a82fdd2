#pragma once

#include <memory>

#include "common/image/codec.h"

namespace tarmill::image::jpeg {

/// The libjpeg codec decodes only the rows and columns that a box needs. A JPEG is bad if its
/// header fails, it lacks more of its end than the marker, or libjpeg finds its data corrupt before
/// the box's last row.
[[nodiscard]] std::unique_ptr<Codec> make_libjpeg_codec();

/// Looks for the EOI marker. Decoding a crop seldom reaches the point where a file was cut short,
/// so codecs check this first.
[[nodiscard]] inline bool has_end_marker(ByteView scans) {
  return text_of(scans).rfind("\xFF\xD9") != std::string_view::npos;
}

}  // namespace tarmill::image::jpeg
