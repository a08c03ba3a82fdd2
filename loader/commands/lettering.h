#pragma once

#include <string_view>

#include "common/image/image.h"

namespace tarmill::loader::commands {

/// The room that each character takes.
inline constexpr image::Size kLetterCell{.height = 11, .width = 6};

/// Writes UTF-8 `text` in black over `out`, wrapping it at the edge and dropping what does not fit.
/// A character beyond ASCII is drawn as a box.
void draw_text(std::string_view text, image::ImageView out);

}  // namespace tarmill::loader::commands
