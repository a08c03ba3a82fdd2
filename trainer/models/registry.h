#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "common/image/image.h"

namespace tarmill::trainer::models {

class Model;

/// Choices that change how a model trains, and not which tensors it has.
struct TrainingVariant {
  std::optional<double> drop_path;  // The highest rate of stochastic depth; empty for the usual.
  bool zero_init_residual = false;  // Whether each residual block starts as the identity.
};

/// The registry's entry for one native model.
struct ModelKind {
  std::string_view name;
  /// The name of the module that produces the logits: `fc`, `classifier.1`, `heads.head`.
  std::string_view head;
  /// Builds the model on the CPU, with weights drawn from LibTorch's default generator. Throws
  /// `UsageError` if the model has no such variant.
  std::function<std::shared_ptr<Model>(int classes, const TrainingVariant&)> make;
  /// Says why the model cannot take images of this size, and which it can. Empty if the size fits.
  std::function<std::string(image::Size)> size_error;
  /// Builds the model on the meta device, where tensors have names and shapes but no memory.
  std::function<std::shared_ptr<Model>(int classes)> make_on_meta;
};

[[nodiscard]] const std::vector<ModelKind>& native_models();

[[nodiscard]] std::int64_t count_parameters(const ModelKind& kind, int classes);

}  // namespace tarmill::trainer::models
