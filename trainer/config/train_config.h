#pragma once

#include <array>
#include <optional>

#include "common/base/file.h"
#include "common/batch/stream_config.h"
#include "common/recipe/quantity.h"
#include "trainer/config/intervals.h"
#include "trainer/config/mirror_config.h"
#include "trainer/config/model_sections.h"
#include "trainer/distributed/peers.h"
#include "trainer/engine/engine.h"
#include "trainer/optim/lr_schedule.h"

namespace tarmill::trainer::config {

/// The score by which one evaluation is better than another.
enum class BestBy : std::uint8_t { top1, loss, map };
inline constexpr std::array<std::string_view, 3> kBestByNames{"top1", "loss", "map"};

/// A whole recipe, checked and typed.
struct TrainConfig {
  Path run;
  batch::StreamConfig stream;
  double max_bad = 0;
  double storage_patience = 0;  // In seconds.
  engine::EngineConfig engine;
  std::optional<WeightsSource> first_weights;
  std::vector<TeacherConfig> teachers;
  optim::LrSchedule lr_schedule;
  Intervals intervals;
  std::optional<recipe::Quantity> eval_samples;  // Empty for the whole validation set.
  int checkpoints_kept = 0;
  BestBy best_by = BestBy::top1;
  std::optional<MirrorConfig> mirror;
  distributed::Timeouts timeouts;

  /// How many samples an evaluation takes from `val`.
  [[nodiscard]] std::int64_t eval_count(const shards::DatasetInfo& val) const {
    return eval_samples ? std::min(eval_samples->samples(val.samples), val.samples) : val.samples;
  }
};

/// Checks every key but the paths in `data`, and writes the defaults into `recipe`. Reads no file.
[[nodiscard]] TrainConfig read_config(recipe::Value& recipe);

using Datasets = shards::PerSplit<std::optional<shards::DatasetInfo>>;

/// Replaces `precision: fast`, and every `auto` that training depends on. Requires a training set.
/// Throws `UsageError` if the model could not output the datasets' labels.
void resolve_recipe(recipe::Value& recipe, const Datasets& datasets, int declared_ranks,
                    tensor::Device device);

/// Throws `UsageError` unless a model with `classes` outputs, called `names`, can be scored on
/// `dataset`.
void check_labels(const shards::DatasetInfo& dataset, int classes,
                  const std::vector<std::string>& names);

}  // namespace tarmill::trainer::config
