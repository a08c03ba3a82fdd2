#pragma once

#include <memory>
#include <optional>
#include <string>

#include "common/image/codec.h"

namespace tarmill::shardtool::pack {

/// A codec for the formats of `files::converted_format`, through GraphicsMagick. It gives a file's
/// first frame or page, and turns a TIFF upright, as Pillow does.
[[nodiscard]] std::unique_ptr<image::Codec> make_magick_codec();

/// Parses a colour such as `white`, `#ff8000` or `255,128,0`; empty if it is none.
[[nodiscard]] std::optional<image::Colour> parse_colour(const std::string& text);

}  // namespace tarmill::shardtool::pack
