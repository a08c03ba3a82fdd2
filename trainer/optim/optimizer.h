#pragma once

#include "trainer/optim/registry.h"
#include "trainer/tensor/named_tensors.h"

namespace tarmill::trainer::optim {

/// Parameters that share one update rule and one learning rate.
struct ParameterGroup {
  /// Matrices have two or more dimensions, and vectors are biases and norm layers' scales. The
  /// head's matrices are apart only for an optimizer that asks for that.
  enum class Kind : std::uint8_t { matrices, vectors, head };

  tensor::NamedTensors weights;
  Kind kind = Kind::matrices;
  int depth = 0;  // See `ParameterRoles`. It is 0 without layer-wise decay.
  double weight_decay = 0;

  [[nodiscard]] bool is_vectors() const { return kind == Kind::vectors; }
};

/// Where each parameter lies in its model, by name. Each is called only if the config needs it.
struct ParameterRoles {
  std::function<bool(const std::string&)> is_in_head;
  std::function<int(const std::string&)> depth;  // The number of layers above the parameter.
};

/// The update rule for one parameter group. An optimizer uses fused or multi-tensor operations, and
/// never waits for the device.
class Optimizer {
 public:
  explicit Optimizer(ParameterGroup group) : group_(std::move(group)) {}
  virtual ~Optimizer() = default;

  /// Updates the parameters, and may overwrite their gradients. The learning rate is never folded
  /// into the state, so changing it leaves momentum as it is.
  virtual void step(const Update& update) = 0;

  [[nodiscard]] const ParameterGroup& group() const { return group_; }
  /// The state that a checkpoint must hold. Its tensors start at zero, and are updated in place.
  [[nodiscard]] const tensor::NamedTensors& state() const { return state_; }
  [[nodiscard]] std::vector<LayerRatio> layer_ratios() const;

 protected:
  using Tensors = std::vector<at::Tensor>;

  /// Adds a zero tensor shaped like each parameter to the state, and returns those tensors.
  [[nodiscard]] Tensors add_parameter_state(std::string_view name);
  /// Adds one float32 scalar for the whole group to the state, and returns it.
  [[nodiscard]] at::Tensor add_scalar_state(std::string_view name);

  [[nodiscard]] const Tensors& weights() const { return group_.weights.tensors; }
  [[nodiscard]] Tensors gradients() const { return tensor::gradients_of(weights()); }
  /// Adds weight decay × weights to `updates` in place, and returns them.
  [[nodiscard]] Tensors with_weight_decay(Tensors updates) const;

  /// The options of the trust ratio. The caps are upper limits on the two norms.
  struct Trust {
    double coefficient = 1;
    double weight_cap = std::numeric_limits<double>::infinity();
    double update_cap = std::numeric_limits<double>::infinity();
  };
  /// Multiplies each update by coefficient × ‖weight‖ / ‖update‖, unless either norm is 0.
  void scale_by_layer(const Tensors& updates, Trust trust);

 private:
  ParameterGroup group_;
  tensor::NamedTensors state_;
  at::Tensor last_ratios_;  // [parameters, 3]: ratio, weight norm, update norm.
};

/// One optimizer for each parameter group that is not empty.
class Optimizers {
 public:
  Optimizers(const OptimizerConfig& config, const tensor::NamedTensors& parameters,
             const ParameterRoles& roles = {});

  void step(const Update& update) const;
  [[nodiscard]] tensor::NamedTensors state() const;
  [[nodiscard]] std::vector<LayerRatio> layer_ratios() const;

 private:
  double layer_decay_;
  std::vector<std::shared_ptr<Optimizer>> optimizers_;
};

/// Declares an optimizer's own keys and defaults, together with the keys that all optimizers have.
void declare_optimizer(const recipe::Setting& section, std::string_view own_keys);

// Each function reads one optimizer's keys, and is listed in the table in registry.cpp.
[[nodiscard]] OptimizerFactory read_sgd(const recipe::Setting& section);
[[nodiscard]] OptimizerFactory read_adam(const recipe::Setting& section);
[[nodiscard]] OptimizerFactory read_adagrad(const recipe::Setting& section);
[[nodiscard]] OptimizerFactory read_rmsprop(const recipe::Setting& section);
[[nodiscard]] OptimizerFactory read_lars(const recipe::Setting& section);
[[nodiscard]] OptimizerFactory read_tvlars(const recipe::Setting& section);
[[nodiscard]] OptimizerFactory read_lamb(const recipe::Setting& section);
[[nodiscard]] OptimizerFactory read_muon(const recipe::Setting& section);

/// AdamW at `lr_scale` times the learning rate, from a section that has declared `beta1`, `beta2`
/// and `eps`.
[[nodiscard]] OptimizerFactory adamw_factory(const recipe::Setting& section, double lr_scale);

}  // namespace tarmill::trainer::optim
