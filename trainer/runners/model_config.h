#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "common/augment/normalization.h"
#include "common/shards/split.h"
#include "trainer/runners/model_choice.h"
#include "trainer/runners/quantizer.h"
#include "trainer/weights/snapshot.h"

namespace tarmill::trainer::runners {

/// Everything besides the weights that decides a model's logits for given pixels.
struct ModelConfig {
  ModelChoice choice;
  int classes = 0;  // 0 while `model.classes` is still `auto`.
  std::optional<Quantizer> quantizer;
  augment::Normalization normalization;
  bool is_multi_label = false;  // Whether each class has a probability of its own.
};

/// A model that only predicts: one to evaluate, or a teacher.
struct TrainedModel {
  std::string source;  // Where the model came from, for messages.
  ModelConfig model;
  /// The weights, under the model's own names. Empty to use the weights in the model file.
  std::optional<weights::Snapshot> weights;
  std::vector<std::string> class_names;
  std::optional<image::Size> size;  // If set, the model's input is resized to this.
};

enum class WeightInit : std::uint8_t {
  standard,
  xavier_uniform,
  xavier_normal,
  kaiming_uniform,
  kaiming_normal
};

/// What a model that is to be trained needs besides its `ModelConfig`.
struct TrainingOptions {
  WeightInit init = WeightInit::standard;
  models::TrainingVariant variant;
  bool frozen_backbone = false;
  std::uint64_t seed = 0;
  int micro = 1;  // Samples in a micro-batch.
  /// The image sizes that the model will see; empty if unknown.
  shards::PerSplit<std::vector<image::Size>> sizes;
};

}  // namespace tarmill::trainer::runners
