#pragma once

#include <string>
#include <vector>

#include "trainer/checkpoint/stored_model.h"

namespace tarmill::trainer::commands {

struct WeightsArguments {
  std::string path;
  std::string which = "last";
  std::vector<std::string> recipe;  // `[RECIPE] [KEY=VALUE…]`, laid over the run's own.
};

/// Weights, and a recipe whose `model.weights` they are.
struct OpenedWeights {
  checkpoint::StoredModel stored;
  recipe::Value given;  // What the weights and the user say, with no defaults.
  recipe::Value recipe;
  config::TrainConfig config;

  [[nodiscard]] runners::TrainedModel model() const { return stored.as(config.engine.model, 1); }
  /// The name of a class, or else its number.
  [[nodiscard]] std::string name_of_class(std::int64_t label) const;
  /// Warns if a default decides how images reach the model.
  void warn_of_defaults() const;
};

/// Loads the weights and builds their recipe. A recipe file overrides the weights' own recipe, and
/// the command line overrides both.
[[nodiscard]] OpenedWeights open_weights(const WeightsArguments& given);

}  // namespace tarmill::trainer::commands
