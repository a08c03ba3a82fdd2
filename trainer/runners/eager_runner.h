#pragma once

#include "trainer/runners/model_runner.h"

namespace tarmill::trainer::runners {

/// The base class of the runners that use autograd.
class EagerRunner : public ModelRunner {
 public:
  EagerRunner(const tensor::DeviceContext& context, at::MemoryFormat layout)
      : context_(context), layout_(layout) {}

  Pass accumulate(const LossInputs& loss_inputs, const Loss& loss, double scale) final;
  [[nodiscard]] at::Tensor logits(const at::Tensor& images) final;

 protected:
  /// Registers `parameter`, in the runner's memory format. A tied one keeps only its first name.
  void adopt_parameter(const std::string& name, const at::Tensor& parameter);

 private:
  [[nodiscard]] virtual at::Tensor forward(const at::Tensor& images, bool training) = 0;
  [[nodiscard]] at::Tensor run(const at::Tensor& images, bool training);

  tensor::DeviceContext context_;
  at::MemoryFormat layout_;
};

/// If `peers` is not null, batch norm takes its statistics over all ranks, and `peers` must
/// outlive the runner.
[[nodiscard]] std::unique_ptr<ModelRunner> make_native_runner(
    const ModelConfig& config, const models::TrainingVariant& variant,
    const tensor::DeviceContext& context, const BatchNormPeers* peers);

}  // namespace tarmill::trainer::runners
