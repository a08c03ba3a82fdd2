#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "common/batch/job.h"
#include "common/image/image.h"
#include "common/recipe/setting.h"
#include "common/shards/dataset_info.h"

namespace tarmill::batch {

/// The parts of a recipe that decide which pixels stand at which position. A key that is still
/// `auto` is an empty optional.
struct StreamConfig {
  std::uint64_t seed = 0;
  int micro = 0;
  std::optional<int> global;
  bool follows_ranks = false;  // `batch.global: follow`: a step is one micro-batch for each rank.
  std::optional<int> run;      // `run`, `width` and `shards` are those of `order::Shuffle`.
  std::optional<int> width;
  int shards = 0;  // 0 for all.
  shards::PerSplit<recipe::Value> stages;
  recipe::Value outputs;                // `data.outputs`, not yet checked.
  std::optional<double> replay_chance;  // `objective.p`, if the objective replays stored views.

  [[nodiscard]] int step_size(int ranks) const { return global.value_or(micro * ranks); }

  /// Returns every size that the split's images can have in the course of a run. Empty if the size
  /// depends on the image.
  [[nodiscard]] std::vector<image::Size> sizes(shards::Split split) const;

  /// Requires that `resolve_stream` has left no `auto`, unless `split` is validation.
  [[nodiscard]] Job job(shards::Split split, const shards::DatasetInfo& dataset) const;
};

[[nodiscard]] StreamConfig read_stream(const recipe::Setting& recipe);

/// Replaces each `auto` of the stream in `recipe`, and reads the config again. Throws `UsageError`
/// if the recipe needs reinforcement sets, and those of `train` cannot serve it.
StreamConfig resolve_stream(const recipe::Setting& recipe, const shards::DatasetInfo& train,
                            int ranks);

}  // namespace tarmill::batch
