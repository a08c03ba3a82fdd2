#pragma once

#include <memory>

#include "common/augment/stage.h"
#include "common/recipe/setting.h"

/// The stages' factories. Each reads its own options, and is listed in the table in chain.cpp.
namespace tarmill::augment {

[[nodiscard]] std::unique_ptr<Stage> make_auto_augment(const recipe::Setting& options);
[[nodiscard]] std::unique_ptr<Stage> make_center_crop(const recipe::Setting& options);
[[nodiscard]] std::unique_ptr<Stage> make_color_jitter(const recipe::Setting& options);
[[nodiscard]] std::unique_ptr<Stage> make_flip(const recipe::Setting& options);
[[nodiscard]] std::unique_ptr<Stage> make_pad_to_square(const recipe::Setting& options);
[[nodiscard]] std::unique_ptr<Stage> make_rand_augment(const recipe::Setting& options);
[[nodiscard]] std::unique_ptr<Stage> make_random_crop(const recipe::Setting& options);
[[nodiscard]] std::unique_ptr<Stage> make_random_erasing(const recipe::Setting& options);
[[nodiscard]] std::unique_ptr<Stage> make_random_resized_crop(const recipe::Setting& options);
[[nodiscard]] std::unique_ptr<Stage> make_resize(const recipe::Setting& options);
[[nodiscard]] std::unique_ptr<Stage> make_single_operation(const recipe::Setting& options,
                                                           Operation::Kind kind);
[[nodiscard]] std::unique_ptr<Stage> make_timm_rand_augment(const recipe::Setting& options);
[[nodiscard]] std::unique_ptr<Stage> make_trivial_augment_wide(const recipe::Setting& options);
[[nodiscard]] std::unique_ptr<Stage> make_vertical_flip(const recipe::Setting& options);

}  // namespace tarmill::augment
