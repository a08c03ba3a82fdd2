#include "trainer/optim/optimizer.h"

namespace tarmill {
namespace {

/// PyTorch's SGD: v = momentum × v + (g + decay × w), then w = w − rate × v.
class Sgd final : public Optimizer {
 public:
  Sgd(const NamedTensors& parameters, double momentum, double decay)
      : momentum_(momentum), decay_(decay), weights_(parameters.tensors) {
    for (std::size_t i = 0; i < weights_.size(); ++i) {
      velocities_.add(parameters.names[i] + ".momentum", at::zeros_like(weights_[i]));
    }
  }

  void step(double rate) override {
    const std::vector<at::Tensor> gradients = gradients_of(weights_);
    if (decay_ != 0) at::_foreach_add_(gradients, weights_, decay_);
    at::_foreach_mul_(velocities_.tensors, momentum_);
    at::_foreach_add_(velocities_.tensors, gradients);
    at::_foreach_add_(weights_, velocities_.tensors, -rate);
  }

  [[nodiscard]] NamedTensors state() const override { return velocities_; }

 private:
  double momentum_;
  double decay_;
  std::vector<at::Tensor> weights_;
  NamedTensors velocities_;
};

}  // namespace

OptimizerFactory read_sgd(const Setting& section) {
  section.declare("{name: sgd, momentum: 0.9, weight_decay: 0, clip_norm: 10}",
                  "{nesterov: false, no_decay_1d: false}");
  return [momentum = section.key("momentum").number(0, 1),
          decay = section.key("weight_decay").number(0, 1e30)](const NamedTensors& parameters) {
    return std::make_shared<Sgd>(parameters, momentum, decay);
  };
}

}  // namespace tarmill
