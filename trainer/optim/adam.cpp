#include <array>
#include <cmath>

#include "trainer/optim/optimizer.h"

namespace tarmill::trainer::optim {
namespace {

struct MomentOptions {
  double beta1;
  double beta2;
  double eps;
};

MomentOptions read_moment_options(const recipe::Setting& section) {
  return {.beta1 = section.key("beta1").number(0, 0.999999),
          .beta2 = section.key("beta2").number(0, 0.999999),
          .eps = section.key("eps").number(1e-30, 1)};
}

/// PyTorch's Adam, or with `decoupled` its AdamW.
class Adam final : public Optimizer {
 public:
  Adam(const ParameterGroup& parameter_group, MomentOptions options, bool decoupled,
       double lr_scale = 1)
      : Optimizer(parameter_group),
        options_(options),
        decoupled_(decoupled),
        lr_scale_(lr_scale),
        exp_avgs_(add_parameter_state("mean")),
        exp_avg_sqs_(add_parameter_state("square")),
        steps_(weights().size(), add_scalar_state("steps")) {}

  void step(const Update& update) override {
    steps_.front().add_(1);
    const auto kernel = decoupled_ ? at::_ops::_fused_adamw_::call : at::_ops::_fused_adam_::call;
    kernel(weights(), gradients(), exp_avgs_, exp_avg_sqs_, {}, steps_,
           lr_scale_ * update.learning_rate, options_.beta1, options_.beta2, group().weight_decay,
           options_.eps, /*amsgrad=*/false,
           /*maximize=*/false, {}, {});
  }

 private:
  MomentOptions options_;
  bool decoupled_;
  double lr_scale_;
  Tensors exp_avgs_;
  Tensors exp_avg_sqs_;
  Tensors steps_;  // One step counter, repeated for each parameter.
};

/// LAMB: Adam's moments, scaled by layer. Do et al. correct no bias and cap the weight's norm. timm
/// corrects the bias, has no cap, and scales only what has a weight decay.
class Lamb final : public Optimizer {
 public:
  Lamb(const ParameterGroup& parameter_group, MomentOptions options, bool follows_timm)
      : Optimizer(parameter_group),
        options_(options),
        exp_avgs_(add_parameter_state("mean")),
        exp_avg_sqs_(add_parameter_state("square")),
        steps_(follows_timm ? add_scalar_state("steps") : at::Tensor()) {}

  void step(const Update& update) override {
    const Tensors grads = gradients();
    at::_foreach_lerp_(exp_avgs_, grads, 1 - options_.beta1);
    at::_foreach_mul_(exp_avg_sqs_, options_.beta2);
    at::_foreach_addcmul_(exp_avg_sqs_, grads, grads, 1 - options_.beta2);
    const bool follows_timm = steps_.defined();
    if (follows_timm) steps_.add_(1);
    const auto corrected = [&](const Tensors& moments, double beta) {
      return follows_timm ? at::_foreach_div(moments, -at::expm1(steps_ * std::log(beta)))
                          : moments;
    };
    const Tensors denominators = at::_foreach_sqrt(corrected(exp_avg_sqs_, options_.beta2));
    at::_foreach_add_(denominators, options_.eps);
    const Tensors updates =
        with_weight_decay(at::_foreach_div(corrected(exp_avgs_, options_.beta1), denominators));
    if (!follows_timm) {
      scale_by_layer(updates, {.weight_cap = 10});
    } else if (group().weight_decay != 0) {
      scale_by_layer(updates, {});
    }
    at::_foreach_add_(weights(), updates, -update.learning_rate);
  }

 private:
  MomentOptions options_;
  Tensors exp_avgs_;
  Tensors exp_avg_sqs_;
  at::Tensor steps_;  // Undefined unless the bias is corrected.
};

}  // namespace

OptimizerFactory read_adam(const recipe::Setting& section) {
  declare_optimizer(section, "beta1: 0.9, beta2: 0.999, eps: 1e-8");
  return [options = read_moment_options(section),
          decoupled = section.key("name").is("adamw")](const ParameterGroup& group) {
    return std::make_shared<Adam>(group, options, decoupled);
  };
}

OptimizerFactory adamw_factory(const recipe::Setting& section, double lr_scale) {
  return [options = read_moment_options(section), lr_scale](const ParameterGroup& group) {
    return std::make_shared<Adam>(group, options, /*decoupled=*/true, lr_scale);
  };
}

OptimizerFactory read_lamb(const recipe::Setting& section) {
  declare_optimizer(section, "beta1: 0.9, beta2: 0.999, eps: 1e-6, variant: do");
  constexpr std::array<std::string_view, 2> kVariants{"do", "timm"};
  return
      [options = read_moment_options(section),
       follows_timm = section.key("variant").choice(kVariants) == 1](const ParameterGroup& group) {
        return std::make_shared<Lamb>(group, options, follows_timm);
      };
}

}  // namespace tarmill::trainer::optim
