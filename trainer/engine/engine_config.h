#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "common/augment/mixing.h"
#include "common/shards/split.h"
#include "trainer/objectives/registry.h"
#include "trainer/optim/registry.h"
#include "trainer/runners/model_config.h"
#include "trainer/tensor/device.h"

namespace tarmill::trainer::engine {

struct EngineConfig {
  runners::ModelConfig model;
  runners::WeightInit init = runners::WeightInit::standard;
  models::TrainingVariant variant;
  bool frozen_backbone = false;
  bool global_batch_norm = false;
  std::optional<double> ema_decay;
  augment::BatchMixing mixing;
  objectives::ObjectiveConfig objective;
  optim::OptimizerConfig optimizer;
  tensor::Precision precision = tensor::Precision::automatic;
  std::uint64_t seed = 0;
  bool reproducible = false;
  int micro = 1;  // Samples in a micro-batch.
  /// The image sizes that the model will see; empty if unknown.
  shards::PerSplit<std::vector<image::Size>> sizes;

  [[nodiscard]] runners::TrainingOptions training_options() const {
    return {.init = init,
            .variant = variant,
            .frozen_backbone = frozen_backbone,
            .seed = seed,
            .micro = micro,
            .sizes = sizes};
  }
};

}  // namespace tarmill::trainer::engine
