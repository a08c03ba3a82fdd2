#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "common/augment/mixing.h"
#include "common/augment/normalization.h"
#include "common/shards/split.h"
#include "trainer/engine/device.h"
#include "trainer/networks/model_choice.h"
#include "trainer/networks/quantizer.h"
#include "trainer/objectives/registry.h"
#include "trainer/optim/registry.h"
#include "trainer/weights/snapshot.h"

namespace tarmill {

/// With its weights, all that decides a model's logits for given pixels.
struct ModelSettings {
  ModelChoice choice;
  int classes = 0;  // 0 while it is `auto`.
  std::optional<Quantizer> quantizer;
  Normalization normalization;
};

/// A model that only predicts: one to evaluate, or a teacher.
struct TrainedModel {
  std::string source;  // For messages.
  ModelSettings model;
  std::optional<Snapshot> weights;  // Under the model's own names. Empty for those in its file.
  std::vector<std::string> class_names;
  std::optional<Size> size;  // Pictures are resized to this for it.
};

enum class Init : std::uint8_t {
  standard,
  xavier_uniform,
  xavier_normal,
  kaiming_uniform,
  kaiming_normal
};

struct EngineSettings {
  ModelSettings model;
  Init init = Init::standard;
  bool frozen_backbone = false;
  bool global_batch_norm = false;
  std::optional<double> average_decay;
  BatchMixing mixing;
  ObjectiveSettings objective;
  OptimizerSettings optimizer;
  Precision precision = Precision::automatic;
  std::uint64_t seed = 0;
  bool reproducible = false;
  int micro = 1;
  PerSplit<std::vector<Size>> sizes;  // That the model will be shown; empty if unknown.
};

}  // namespace tarmill
