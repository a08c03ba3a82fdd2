#pragma once

#include <memory>

#include "trainer/runners/batch_norm.h"
#include "trainer/runners/loss_inputs.h"
#include "trainer/runners/model_config.h"
#include "trainer/tensor/device_context.h"
#include "trainer/tensor/named_tensors.h"

namespace tarmill::trainer::runners {

/// A model on its device. A runner turns loss inputs into gradients, and images into logits.
class ModelRunner {
 public:
  struct Pass {
    at::Tensor logits;
    Losses losses;
  };

  virtual ~ModelRunner() = default;

  [[nodiscard]] const tensor::NamedTensors& parameters() const { return parameters_; }
  [[nodiscard]] const tensor::NamedTensors& buffers() const { return buffers_; }
  /// The parameters, then the buffers.
  [[nodiscard]] tensor::NamedTensors tensors() const;
  /// Whether the parameter or buffer `name` belongs to the module that produces the logits.
  [[nodiscard]] bool is_in_head(const std::string& name) const {
    return !head_.empty() && name.starts_with(head_ + ".");
  }

  /// Runs forward and backward on `scale` × the weighted losses, and updates the buffers in place.
  /// The parameters must have no gradients yet. Random choices come from LibTorch's generator.
  virtual Pass accumulate(const LossInputs& loss_inputs, const Loss& loss, double scale) = 0;

  /// Returns float32 logits in evaluation mode, and changes no state.
  [[nodiscard]] virtual at::Tensor logits(const at::Tensor& images) = 0;

  /// Has every later forward pass show `observer` the input of the head. Throws `UsageError` for a
  /// model file.
  virtual void observe_features(const std::function<void(const at::Tensor&)>& observer);

  /// How many layers lie between a parameter and the logits, for layer-wise decay of the learning
  /// rate. Throws `UsageError` if the model is not divided into layers.
  [[nodiscard]] virtual int depth_of(const std::string& parameter) const;

  /// Call whenever the parameters have been written to since a forward pass.
  virtual void note_new_weights() {}

  /// Leaves only the head trainable, and keeps the whole model in evaluation mode.
  void freeze_backbone();

  /// The parameters as the forward pass uses them: quantized, if there is a quantizer.
  [[nodiscard]] tensor::NamedTensors effective_parameters() const;
  /// The mean squared error of the quantized weights, or 0 if there are none.
  [[nodiscard]] double quantization_error() const;

 protected:
  tensor::NamedTensors parameters_;
  tensor::NamedTensors buffers_;
  std::string head_;
  bool frozen_ = false;
  std::optional<Quantizer> quantizer_;
  std::vector<std::string> quantized_;  // The names of the parameters that are quantized.
};

/// Builds a runner for training, with weights drawn from the seed. If `peers` is not null, batch
/// norm takes its statistics over all ranks, and `peers` must outlive the runner.
[[nodiscard]] std::unique_ptr<ModelRunner> make_runner(const ModelConfig& model,
                                                       const TrainingOptions& training,
                                                       const tensor::DeviceContext& context,
                                                       const BatchNormPeers* peers);

/// Builds a runner that only predicts, with the weights of `trained`.
[[nodiscard]] std::unique_ptr<ModelRunner> load_runner(const TrainedModel& trained,
                                                       const tensor::DeviceContext& context);

/// Whether the head's weights are loaded: always, only if their shapes match, or never.
enum class HeadPolicy : std::uint8_t { required, if_it_fits, fresh };

/// If the weights do not fit, changes nothing and throws a `UsageError` that names the tensors.
void load_weights_into(ModelRunner& runner, const TrainedModel& trained, HeadPolicy head_policy);

}  // namespace tarmill::trainer::runners
