#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <string>

#include "common/recipe/setting.h"
#include "trainer/optim/lr_schedule.h"

namespace tarmill::trainer::optim {

class Optimizer;
struct ParameterGroup;

using OptimizerFactory = std::function<std::shared_ptr<Optimizer>(const ParameterGroup&)>;

struct OptimizerConfig {
  OptimizerFactory make;
  double weight_decay = 0;
  bool decays_vectors = true;
  double clip_norm = 0;          // The limit on the whole gradient's norm; 0 for no limit.
  double layer_decay = 1;        // Each layer has this times the learning rate of the one above it.
  bool sets_head_apart = false;  // Whether the head's matrices are a group of their own.
};

/// The arguments of one optimizer step.
struct Update {
  double learning_rate = 0;
  StepInfo step_info;
};

/// The trust ratio by which LARS or LAMB scaled one parameter's update, and the norms behind it.
struct LayerRatio {
  std::string parameter;
  float ratio;
  float weight_norm;
  float update_norm;
};

[[nodiscard]] OptimizerConfig read_optimizer(const recipe::Setting& section);

}  // namespace tarmill::trainer::optim
