#pragma once

#include <array>
#include <optional>
#include <string_view>

#include "common/base/bytes.h"

namespace tarmill::shardtool::files {

/// The extensions of the formats that are converted when they are packed.
inline constexpr auto kConvertedExtensions =
    std::to_array<std::string_view>({"bmp", "tif", "tiff", "gif", "pbm", "pnm"});

/// Whether a file is named like an image that can be packed, in any case.
[[nodiscard]] bool has_image_extension(std::string_view filename);

/// The format of a file that starts with `bytes`, if it is one that is packed as PNG: `BMP`, `GIF`,
/// `PNM` or `TIFF`.
[[nodiscard]] std::optional<std::string_view> converted_format(ByteView bytes);

/// The format of such a file, if it is known and cannot be packed, as `HEIC` cannot.
[[nodiscard]] std::optional<std::string_view> unsupported_format(ByteView bytes);

}  // namespace tarmill::shardtool::files
