#pragma once

#include <optional>
#include <string>
#include <vector>

#include "trainer/config/train_config.h"

namespace tarmill::trainer::checkpoint {

/// The weights that a command's WEIGHTS or a recipe's `weights` names, with what is known of them.
struct StoredModel {
  Path file;                            // Never a run folder, whose newest checkpoint may change.
  weights::Snapshot weights;            // Named as in the model's `state_dict`.
  std::optional<recipe::Value> recipe;  // Empty for bare weights, and partial for described ones.
  std::vector<std::string> class_names;

  /// Pairs the weights with `model`. If `model.classes` is `auto`, it comes from the weights' head,
  /// or else from the model file, or else from `usual_classes`.
  [[nodiscard]] runners::TrainedModel as(runners::ModelConfig model, int usual_classes) const;
};

/// Throws `DataError` or `UsageError`, with the cure.
[[nodiscard]] StoredModel load_stored_model(const config::WeightsSource& source);

}  // namespace tarmill::trainer::checkpoint
