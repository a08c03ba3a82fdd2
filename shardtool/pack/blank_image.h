#pragma once

#include <optional>
#include <string_view>

#include "common/image/image.h"

namespace tarmill::shardtool::pack {

/// Whether `alpha` draws anything, and is not one opacity all over.
[[nodiscard]] bool has_shapes(ByteView alpha);

/// Why the whole image `pixels` has lost its content in decoding, worded for `WarningCounts::note`.
/// Empty if it has not.
[[nodiscard]] std::optional<std::string_view> why_blank(image::ConstImageView pixels,
                                                        ByteView alpha, bool was_deep);

}  // namespace tarmill::shardtool::pack
