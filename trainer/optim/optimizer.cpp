#include "trainer/optim/optimizer.h"

#include <fmt/format.h>

#include <array>
#include <cmath>
#include <map>

namespace tarmill::trainer::optim {

Optimizer::Tensors Optimizer::add_parameter_state(std::string_view name) {
  Tensors added;
  for (std::size_t i = 0; i < weights().size(); ++i) {
    state_.add(fmt::format("{}.{}", group_.weights.names[i], name),
               added.emplace_back(at::zeros_like(weights()[i])));
  }
  return added;
}

at::Tensor Optimizer::add_scalar_state(std::string_view name) {
  constexpr std::array kKindNames{"matrices", "vectors", "head"};
  state_.add(fmt::format("{}{}.{}", kKindNames.at(static_cast<std::size_t>(group_.kind)),
                         group_.depth == 0 ? "" : std::to_string(group_.depth), name),
             at::zeros({}, weights().front().options()));
  return state_.tensors.back();
}

Optimizer::Tensors Optimizer::with_weight_decay(Tensors updates) const {
  if (group_.weight_decay != 0) at::_foreach_add_(updates, weights(), group_.weight_decay);
  return updates;
}

void Optimizer::scale_by_layer(const Tensors& updates, Trust trust) {
  const at::Tensor weight_norms =
      at::stack(at::_foreach_norm(weights())).clamp_max(trust.weight_cap);
  const at::Tensor update_norms = at::stack(at::_foreach_norm(updates)).clamp_max(trust.update_cap);
  const at::Tensor ratios = (trust.coefficient * weight_norms / update_norms)
                                .masked_fill_(weight_norms.eq(0) | update_norms.eq(0), 1);
  at::_foreach_mul_(updates, ratios.unbind());
  last_ratios_ = at::stack({ratios, weight_norms, update_norms}, 1);
}

std::vector<LayerRatio> Optimizer::layer_ratios() const {
  std::vector<LayerRatio> rows;
  if (!last_ratios_.defined()) return rows;
  const at::Tensor on_host = last_ratios_.cpu();
  const auto* row = on_host.const_data_ptr<float>();
  for (const std::string& name : group_.weights.names) {
    rows.push_back(
        {.parameter = name, .ratio = row[0], .weight_norm = row[1], .update_norm = row[2]});
    row += on_host.size(1);
  }
  return rows;
}

Optimizers::Optimizers(const OptimizerConfig& config, const tensor::NamedTensors& parameters,
                       const ParameterRoles& roles)
    : layer_decay_(config.layer_decay) {
  using Kind = ParameterGroup::Kind;
  std::map<std::pair<Kind, int>, tensor::NamedTensors> groups;
  for (std::size_t i = 0; i < parameters.size(); ++i) {
    const std::string& name = parameters.names[i];
    Kind kind = config.sets_head_apart && roles.is_in_head(name) ? Kind::head : Kind::matrices;
    if (parameters.tensors[i].dim() < 2) kind = Kind::vectors;
    groups[{kind, layer_decay_ == 1 ? 0 : roles.depth(name)}].add(name, parameters.tensors[i]);
  }
  for (const auto& [key, weights] : groups) {
    const bool decays = key.first != Kind::vectors || config.decays_vectors;
    optimizers_.push_back(config.make({.weights = weights,
                                       .kind = key.first,
                                       .depth = key.second,
                                       .weight_decay = decays ? config.weight_decay : 0}));
  }
}

void Optimizers::step(const Update& update) const {
  const at::NoGradGuard no_grad;
  for (const auto& optimizer : optimizers_) {
    const double scale = std::pow(layer_decay_, optimizer->group().depth);
    optimizer->step({.learning_rate = scale * update.learning_rate, .step_info = update.step_info});
  }
}

tensor::NamedTensors Optimizers::state() const {
  tensor::NamedTensors all;
  for (const auto& optimizer : optimizers_) all.add_all("", optimizer->state());
  return all;
}

std::vector<LayerRatio> Optimizers::layer_ratios() const {
  std::vector<LayerRatio> all;
  for (const auto& optimizer : optimizers_) {
    std::ranges::move(optimizer->layer_ratios(), back_inserter(all));
  }
  return all;
}

}  // namespace tarmill::trainer::optim
