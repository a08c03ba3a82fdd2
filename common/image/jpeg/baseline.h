#pragma once

#include <optional>

#include "common/base/bytes.h"

namespace tarmill::image::jpeg {

/// Rewrites a progressive JPEG as a baseline one, with the same coefficients and metadata. Empty
/// for any other file, and unless it is sound and both decode to the same pixels.
[[nodiscard]] std::optional<Bytes> as_baseline(ByteView file);

/// Whether `file`, or as much of it as holds its header, is a progressive JPEG that our decoder
/// supports.
[[nodiscard]] bool is_progressive(ByteView file);

}  // namespace tarmill::image::jpeg
