#pragma once

#include <memory>

#include "common/augment/stage.h"
#include "common/recipe/setting.h"

namespace tarmill {

/// The longest side that a recipe may ask for.
inline constexpr int kMaxOutputSide = 8192;

/// One number for a square, or [height, width].
[[nodiscard]] Size read_size(const Setting& setting);

// Each reads its own options, and is listed in the table in chain.cpp.
[[nodiscard]] std::unique_ptr<Stage> make_center_crop(const Setting& options);
[[nodiscard]] std::unique_ptr<Stage> make_flip(const Setting& options);
[[nodiscard]] std::unique_ptr<Stage> make_random_crop(const Setting& options);
[[nodiscard]] std::unique_ptr<Stage> make_random_resized_crop(const Setting& options);
[[nodiscard]] std::unique_ptr<Stage> make_resize(const Setting& options);

}  // namespace tarmill
