#pragma once

#include <string>
#include <string_view>
#include <unordered_map>
#include <utility>
#include <vector>

#include "trainer/models/init.h"
#include "trainer/models/model.h"

namespace tarmill::trainer::models {

/// A function that holds its own parameters. A layer may change its argument in place.
using Layer = std::function<at::Tensor(const at::Tensor&)>;

class Scope;

/// Registers a model's tensors under `root`, and returns its forward function.
using ModelBuilder = std::function<Layer(const Scope& root, int classes)>;

/// A model defined in C++. One `Layer` does the computing, and the tree of modules only names the
/// tensors and holds the training flags.
class NativeModel final : public Model {
 public:
  NativeModel(const ModelBuilder& builder, std::string_view head, int classes,
              const TrainingVariant& variant, at::Device device);
  // The layers hold pointers to the model.
  NativeModel(const NativeModel&) = delete;
  NativeModel& operator=(const NativeModel&) = delete;

  at::Tensor forward(at::Tensor x) override;
  std::vector<std::string> transform_weights(WeightTransform transform) override;
  void replace_batch_norm(BatchNormFunction function) override;
  void observe_head_input(Observer observer) override;
  [[nodiscard]] int depth_of(const std::string& parameter) const override;

 private:
  friend class Scope;

  at::Device init_device_;
  std::string head_;
  TrainingVariant variant_;
  TrainingVariant unused_;  // What the builder has not asked for.
  int last_layer_ = 0;
  std::unordered_map<std::string, int> layer_by_parameter_;
  std::unordered_map<std::string, torch::nn::Module*> modules_by_path_{{"", this}};
  int convolutions_ = 0;
  std::vector<std::string> transformable_;
  std::vector<std::pair<const torch::nn::Module*, at::Tensor>> batch_counters_;
  WeightTransform transform_;
  BatchNormFunction batch_norm_;
  Observer head_observer_;
  Layer layers_;
};

/// The settings that all layers under a scope share.
struct Style {
  Init conv = Init::pytorch_default();
  Init linear = Init::pytorch_default();
  double eps = 1e-5;      // Used by batch norm and layer norm.
  double momentum = 0.1;  // Used by batch norm.
};

/// A module's path in a model under construction: `root / "layer1" / 0 / "conv1"`. The module is
/// created on first use, so tensors are listed and initialised in the order of their layers.
class Scope {
 public:
  explicit Scope(NativeModel& model) : model_(&model) {}

  [[nodiscard]] Scope operator/(std::string_view name) const;
  [[nodiscard]] Scope operator/(int index) const { return *this / std::to_string(index); }

  /// Returns this scope with another style, which the scopes under it inherit.
  [[nodiscard]] Scope with_style(Style style) const;
  /// Returns this scope with `init` for both convolutions and linear layers.
  [[nodiscard]] Scope with_init(const Init& init) const;
  [[nodiscard]] const Style& style() const { return style_; }

  [[nodiscard]] torch::nn::Module& module() const;
  [[nodiscard]] at::Tensor parameter(const std::string& name, at::IntArrayRef shape,
                                     const Initializer& initializer, Fans fans = {}) const;
  [[nodiscard]] at::Tensor buffer(const std::string& name, int length, double value) const;

  /// Begins the next layer for layer-wise decay. The stem is the first, and the head the last.
  void begin_layer() const { ++model_->last_layer_; }
  /// The parts of the `TrainingVariant`. A model that never asks for a part refuses it.
  [[nodiscard]] double drop_path(double usual = 0) const;
  [[nodiscard]] bool zero_init_residual() const;

  /// Returns `layer`, which shows its input to the model's observer if this scope is the head.
  [[nodiscard]] Layer observed_if_head(Layer layer) const;

  // The next two return pointers to the model's hooks, so layers see hooks that are set later.

  /// Declares a convolution here. Returns the transform for its weight, or null if it is exempt.
  [[nodiscard]] const WeightTransform* register_convolution(bool exempt) const;
  /// Declares a batch norm here, and adds its `num_batches_tracked`. Returns the replacement hook.
  [[nodiscard]] const BatchNormFunction* register_batch_norm() const;

 private:
  NativeModel* model_;
  std::string path_;
  Style style_;
};

}  // namespace tarmill::trainer::models
