#pragma once

#include <optional>
#include <string_view>

#include "common/image/decoder.h"

namespace tarmill::shardtool::pack {

struct TranscodeOptions {
  std::optional<int> max_side;              // The limit on the longer side, in pixels.
  bool turns_upright = false;               // Whether to apply the EXIF orientation.
  std::optional<image::Colour> background;  // To lay under transparency.
};

struct Transcoded {
  Bytes bytes;  // Empty if the image needs no change.
  bool is_converted = false;
  bool is_shrunk = false;
  bool is_turned = false;
  std::optional<std::string_view> blank;  // See `why_blank`.
};

/// Changes an image as `options` ask, and converts a format that is not stored as it is. The result
/// has no metadata. It is a JPEG if a JPEG or WebP was only shrunk or turned, and otherwise a PNG.
/// Throws `BadImage`. Any thread may call it.
[[nodiscard]] Transcoded transcode(ByteView encoded, const TranscodeOptions& options);

}  // namespace tarmill::shardtool::pack
