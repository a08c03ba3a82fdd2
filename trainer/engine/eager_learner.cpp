#include <mutex>

#include "trainer/engine/learner.h"
#include "trainer/models/model.h"
#include "trainer/objectives/objective.h"

namespace tarmill {
namespace {

void seed_generator(at::Device device, Key key) {
  at::Generator generator = at::globalContext().defaultGenerator(device);
  const std::scoped_lock lock(generator.mutex());
  generator.set_current_seed(key.bits());
}

class EagerLearner final : public Learner {
 public:
  EagerLearner(const EngineSettings& settings, at::Device device, at::MemoryFormat layout)
      : device_(device), objective_(settings.objective()) {
    seed_generator(at::kCPU, Key(settings.seed, Purpose::init));
    model_ = settings.model(settings.classes);
    model_->to(device);
    for (const auto& entry : model_->named_parameters()) {
      const at::Tensor& parameter = entry.value();
      if (parameter.dim() == 4) parameter.set_data(parameter.detach().contiguous(layout));
      parameters_.add(entry.key(), parameter);
    }
    for (const auto& entry : model_->named_buffers()) buffers_.add(entry.key(), entry.value());
  }

  [[nodiscard]] const NamedTensors& parameters() const override { return parameters_; }
  [[nodiscard]] const NamedTensors& buffers() const override { return buffers_; }

  Pass accumulate(const DeviceBatch& batch, Key key, double scale) override {
    if (!model_->is_training()) model_->train();
    seed_generator(device_, key);
    const at::Tensor logits = model_->forward(batch.images);
    const at::Tensor loss = (objective_->losses(logits, batch) * batch.weights).sum();
    (loss * scale).backward();
    return {.loss = loss.detach(), .logits = logits.detach()};
  }

  at::Tensor logits(const DeviceBatch& batch) override {
    if (model_->is_training()) model_->eval();
    const at::NoGradGuard no_grad;
    return model_->forward(batch.images);
  }

 private:
  at::Device device_;
  std::shared_ptr<Objective> objective_;
  std::shared_ptr<Model> model_;
  NamedTensors parameters_;
  NamedTensors buffers_;
};

}  // namespace

std::unique_ptr<Learner> make_eager_learner(const EngineSettings& settings, at::Device device,
                                            at::MemoryFormat layout) {
  return std::make_unique<EagerLearner>(settings, device, layout);
}

}  // namespace tarmill
