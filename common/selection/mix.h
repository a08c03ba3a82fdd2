#pragma once

#include <memory>
#include <span>

#include "common/selection/class_names.h"
#include "common/selection/selection_pass.h"
#include "common/shards/dataset.h"

namespace tarmill::selection {

/// Mixes the `datasets` of the `sources` by their weights and balance. Requires that the dataset of
/// a balanced source is not lazy.
[[nodiscard]] std::shared_ptr<const shards::Dataset> mix(
    std::span<const FoundSource> sources,
    std::span<const std::shared_ptr<const shards::Dataset>> datasets, const ClassNames& classes);

}  // namespace tarmill::selection
