#include <array>
#include <cmath>

#include "trainer/optim/optimizer.h"

namespace tarmill::trainer::optim {
namespace {

struct MuonOptions {
  double momentum;
  bool nesterov;
  int ns_steps;
  bool matches_adamw;  // Whether an update gets the size of AdamW's, whatever its shape.
};

// Pushes every singular value of `matrix` towards 1, by Keller Jordan's Newton-Schulz iteration.
at::Tensor orthogonalized(const at::Tensor& matrix, int steps) {
  constexpr double kLinear = 3.4445;
  constexpr double kCubic = -4.7750;
  constexpr double kQuintic = 2.0315;
  const bool is_tall = matrix.size(0) > matrix.size(1);
  // PyTorch takes bfloat16 on any device, but most CPUs would only emulate it.
  at::Tensor x = (is_tall ? matrix.t() : matrix).to(matrix.is_cuda() ? at::kBFloat16 : at::kFloat);
  x = x / x.norm().clamp_min(1e-7);
  for (int step = 0; step < steps; ++step) {
    const at::Tensor gram = x.mm(x.t());
    x = at::addmm(x, at::addmm(gram, gram, gram, kCubic, kQuintic), x, kLinear);
  }
  return is_tall ? x.t() : x;
}

/// PyTorch's Muon. A convolution counts as a matrix with a row for each filter.
class Muon final : public Optimizer {
 public:
  Muon(const ParameterGroup& parameter_group, MuonOptions options)
      : Optimizer(parameter_group),
        options_(options),
        momentum_buffers_(add_parameter_state("momentum")) {}

  void step(const Update& update) override {
    const Tensors grads = gradients();
    at::_foreach_lerp_(momentum_buffers_, grads, 1 - options_.momentum);
    if (options_.nesterov) at::_foreach_lerp_(grads, momentum_buffers_, options_.momentum);
    const Tensors& directions = options_.nesterov ? grads : momentum_buffers_;
    at::_foreach_mul_(weights(), 1 - update.learning_rate * group().weight_decay);
    for (std::size_t i = 0; i < directions.size(); ++i) {
      const at::Tensor matrix = orthogonalized(directions[i].flatten(1), options_.ns_steps);
      weights()[i].add_(matrix.reshape_as(weights()[i]), -update.learning_rate * scale_of(matrix));
    }
  }

 private:
  [[nodiscard]] double scale_of(const at::Tensor& matrix) const {
    const auto rows = static_cast<double>(matrix.size(0));
    const auto columns = static_cast<double>(matrix.size(1));
    return options_.matches_adamw ? 0.2 * std::sqrt(std::max(rows, columns))
                                  : std::sqrt(std::max(1.0, rows / columns));
  }

  MuonOptions options_;
  Tensors momentum_buffers_;
};

}  // namespace

OptimizerFactory read_muon(const recipe::Setting& section) {
  declare_optimizer(section,
                    "momentum: 0.95, nesterov: true, ns_steps: 5, adjust_lr: original, "
                    "adamw_lr_scale: 1, beta1: 0.9, beta2: 0.999, eps: 1e-8");
  constexpr std::array<std::string_view, 2> kAdjustments{"original", "match_rms_adamw"};
  const MuonOptions options{.momentum = section.key("momentum").number(0, 1),
                            .nesterov = section.key("nesterov").boolean(),
                            .ns_steps = section.key("ns_steps").small_integer(1, 99),
                            .matches_adamw = section.key("adjust_lr").choice(kAdjustments) == 1};
  const OptimizerFactory adamw =
      adamw_factory(section, section.key("adamw_lr_scale").number(0, 1e30));
  return [=](const ParameterGroup& group) -> std::shared_ptr<Optimizer> {
    if (group.kind != ParameterGroup::Kind::matrices) return adamw(group);
    return std::make_shared<Muon>(group, options);
  };
}

}  // namespace tarmill::trainer::optim
