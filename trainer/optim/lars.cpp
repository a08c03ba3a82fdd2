#include "trainer/optim/optimizer.h"

namespace tarmill::trainer::optim {
namespace {

/// LARS, or with `phi` the TVLARS of Do et al. Vectors get plain momentum, and no weight decay.
class Lars final : public Optimizer {
 public:
  Lars(const ParameterGroup& parameter_group, double momentum, double eta, LrCurve phi)
      : Optimizer(parameter_group),
        momentum_(momentum),
        eta_(eta),
        phi_(std::move(phi)),
        momentum_buffers_(add_parameter_state("momentum")) {}

  void step(const Update& update) override {
    const Tensors updates = group().is_vectors() ? gradients() : with_weight_decay(gradients());
    if (!group().is_vectors()) scale_by_layer(updates, trust_at(update.step_info));
    at::_foreach_mul_(momentum_buffers_, momentum_);
    at::_foreach_add_(momentum_buffers_, updates);
    at::_foreach_add_(weights(), momentum_buffers_, -update.learning_rate);
  }

 private:
  [[nodiscard]] Trust trust_at(const StepInfo& step_info) const {
    if (!phi_) return {.coefficient = eta_};
    return {.coefficient = eta_ * phi_(step_info), .weight_cap = 10, .update_cap = 10};
  }

  double momentum_;
  double eta_;
  LrCurve phi_;
  Tensors momentum_buffers_;
};

OptimizerFactory lars_factory(const recipe::Setting& section, const LrCurve& phi) {
  return [phi, momentum = section.key("momentum").number(0, 1),
          eta = section.key("eta").number(0, 1e30)](const ParameterGroup& group) {
    return std::make_shared<Lars>(group, momentum, eta, phi);
  };
}

}  // namespace

OptimizerFactory read_lars(const recipe::Setting& section) {
  declare_optimizer(section, "momentum: 0.9, eta: 0.001");
  return lars_factory(section, {});
}

OptimizerFactory read_tvlars(const recipe::Setting& section) {
  declare_optimizer(section, "momentum: 0.9, eta: 0.001, lambda: 0.001, delay: 0");
  return lars_factory(section, read_tvlars_phi(section));
}

}  // namespace tarmill::trainer::optim
