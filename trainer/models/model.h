#pragma once

#include <torch/nn/module.h>

#include <functional>
#include <string>
#include <vector>

#include "trainer/models/registry.h"

namespace tarmill::trainer::models {

using Observer = std::function<void(const at::Tensor&)>;
using WeightTransform = std::function<at::Tensor(const at::Tensor& weight)>;

/// Normalises `x` [N, C, H, W] by the batch's statistics, and updates the running statistics. The
/// caller may change the result in place.
using BatchNormFunction = std::function<at::Tensor(
    const at::Tensor& x, const at::Tensor& weight, const at::Tensor& bias,
    const at::Tensor& running_mean, const at::Tensor& running_var, double momentum, double eps)>;

/// An image classifier, with torchvision's parameter names where torchvision has the model. A model
/// never waits for the device, and uses only that device's default generator.
class Model : public torch::nn::Module {
 public:
  /// Maps normalised images [N, 3, H, W] to logits [N, classes].
  virtual at::Tensor forward(at::Tensor x) = 0;

  /// Makes the quantizable convolutions use `transform(weight)`, and returns their weights' names.
  /// They are all but the first, the head, and any that the model's definition exempts. An empty
  /// function removes the transform.
  virtual std::vector<std::string> transform_weights(WeightTransform transform) = 0;

  /// Makes batch norm layers call `function` in training mode. They still count their batches.
  virtual void replace_batch_norm(BatchNormFunction function) = 0;

  /// Has every forward pass show `observer` the tensor that enters the head.
  virtual void observe_head_input(Observer observer) = 0;

  /// How many of the layers that timm's layer-wise decay counts follow a parameter's own: 0 in the
  /// head. Throws `UsageError` if the model has no such layers.
  [[nodiscard]] virtual int depth_of(const std::string& parameter) const = 0;
};

}  // namespace tarmill::trainer::models
