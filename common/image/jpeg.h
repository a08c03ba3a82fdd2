#pragma once

#include <memory>

#include "common/image/codec.h"

namespace tarmill {

/// Decodes only the rows and columns that a box needs. A JPEG is bad if its header fails, it has
/// no end marker, or libjpeg finds its data corrupt before the box's last row.
[[nodiscard]] std::unique_ptr<Codec> make_jpeg_codec();

}  // namespace tarmill
