#pragma once

#include <torch/nn/module.h>

#include <string_view>
#include <vector>

#include "trainer/models/registry.h"

namespace tarmill {

/// A classifier. Its parameters have torchvision's names where torchvision has the model.
class Model : public torch::nn::Module {
 public:
  /// From normalised pictures [N, 3, H, W] to logits [N, classes].
  virtual at::Tensor forward(at::Tensor x) = 0;
};

struct ModelKind {
  std::string_view name;
  ModelFactory make;
};

// Each family lists its variants, and is itself listed in registry.cpp.
[[nodiscard]] std::vector<ModelKind> resnet_family();
[[nodiscard]] std::vector<ModelKind> tiny_family();

}  // namespace tarmill
