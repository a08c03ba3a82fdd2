#pragma once

#include <functional>
#include <memory>
#include <span>

#include "common/batch/batch.h"
#include "common/batch/top_k.h"
#include "trainer/engine/engine_config.h"
#include "trainer/engine/step_stats.h"

namespace tarmill::trainer::engine {

/// The forward-only pass, which evaluation, prediction, quantization and reinforcement share.
class Classifier {
 public:
  virtual ~Classifier() = default;

  /// Copies a batch's logits to the host, as f32 [count, classes].
  using Logits = std::function<Array()>;

  /// Adds the batch's loss and hits to `stats`. `terms` is how many such results will be summed,
  /// which sets the limit of the fixed-point fields.
  virtual Logits score(const batch::Batch& batch, int terms, StepStats& stats) = 0;

  /// Requires 1 <= `top` <= the class count.
  [[nodiscard]] virtual batch::TopK top_k(const batch::Batch& batch, int top) = 0;

  /// What entered the model's head for the latest batch, as f32 [count, width]. Requires
  /// `Features::kept`.
  [[nodiscard]] virtual Array features() = 0;

  /// The mean squared error of the quantized weights, or 0 if there are none.
  [[nodiscard]] virtual double quantization_error() = 0;
};

enum class Features : std::uint8_t { dropped, kept };

/// Builds a classifier that averages the probabilities of `models`. A multi-label model must be
/// alone. Throws `UsageError` if weights do not fit their model.
[[nodiscard]] std::unique_ptr<Classifier> make_classifier(
    std::span<const runners::TrainedModel> models, tensor::Device device,
    tensor::Precision precision, Features features = Features::dropped);

/// The parameters and buffers that `model` computes with: quantized, if it has a quantizer.
[[nodiscard]] weights::Snapshot effective_weights(const runners::TrainedModel& model);

}  // namespace tarmill::trainer::engine
