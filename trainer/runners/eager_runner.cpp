#include "trainer/runners/eager_runner.h"

#include <algorithm>

#include "trainer/models/model.h"
#include "trainer/runners/quantize.h"
#include "trainer/runners/sync_batch_norm.h"

namespace tarmill::trainer::runners {
namespace {

class NativeRunner final : public EagerRunner {
 public:
  NativeRunner(const ModelConfig& config, const models::TrainingVariant& variant,
               const tensor::DeviceContext& context, const BatchNormPeers* peers)
      : EagerRunner(context, at::MemoryFormat::ChannelsLast),
        model_(config.choice.native->make(config.classes, variant)) {
    model_->to(context.device());
    head_ = config.choice.native->head;
    for (const auto& entry : model_->named_parameters()) {
      adopt_parameter(entry.key(), entry.value());
    }
    for (const auto& entry : model_->named_buffers()) buffers_.add(entry.key(), entry.value());
    if (context.device().is_cpu()) {
      model_->replace_batch_norm(Fp64BatchNorm{peers});
    } else if (peers != nullptr) {
      model_->replace_batch_norm(SyncBatchNorm{peers});
    }
    quantizer_ = config.quantizer;
    if (quantizer_) quantized_ = model_->transform_weights(std::ref(cache_.emplace(*quantizer_)));
  }

  void observe_features(const std::function<void(const at::Tensor&)>& observer) override {
    model_->observe_head_input(observer);
  }

  [[nodiscard]] int depth_of(const std::string& parameter) const override {
    return model_->depth_of(parameter);
  }

  void note_new_weights() override {
    if (cache_) cache_->clear();
  }

 private:
  at::Tensor forward(const at::Tensor& images, bool training) override {
    if (model_->is_training() != training) model_->train(training);
    return model_->forward(images);
  }

  std::optional<QuantizedWeights> cache_;
  std::shared_ptr<models::Model> model_;
};

}  // namespace

ModelRunner::Pass EagerRunner::accumulate(const LossInputs& loss_inputs, const Loss& loss,
                                          double scale) {
  const at::Tensor logits = run(loss_inputs.images, /*training=*/!frozen_);
  if (const at::Tensor& targets = loss_inputs.targets.front(); logits.sizes() != targets.sizes()) {
    throw UsageError("the model gives {} logits, and model.classes is {}. Make the two agree.",
                     logits.size(-1), targets.size(1));
  }
  const Losses losses = loss.losses(logits, loss_inputs.targets);
  losses.total.backward(loss_inputs.weights * scale);
  return {.logits = logits.detach(), .losses = losses};
}

at::Tensor EagerRunner::logits(const at::Tensor& images) {
  const at::NoGradGuard no_grad;
  return run(images, /*training=*/false);
}

at::Tensor EagerRunner::run(const at::Tensor& images, bool training) {
  const tensor::Autocast autocast(context_);
  return forward(images.contiguous(layout_), training).to(at::kFloat);
}

void EagerRunner::adopt_parameter(const std::string& name, const at::Tensor& parameter) {
  const auto is_same_tensor = [&](const at::Tensor& other) { return other.is_same(parameter); };
  if (std::ranges::any_of(parameters_.tensors, is_same_tensor)) return;
  if (parameter.dim() == 4) parameter.set_data(parameter.detach().clone(layout_));
  parameters_.add(name, parameter);
}

std::unique_ptr<ModelRunner> make_native_runner(const ModelConfig& config,
                                                const models::TrainingVariant& variant,
                                                const tensor::DeviceContext& context,
                                                const BatchNormPeers* peers) {
  return std::make_unique<NativeRunner>(config, variant, context, peers);
}

}  // namespace tarmill::trainer::runners
