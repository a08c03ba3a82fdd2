#include "trainer/models/native_model.h"

#include "common/base/error.h"

namespace tarmill::trainer::models {

NativeModel::NativeModel(const ModelBuilder& builder, std::string_view head, int classes,
                         const TrainingVariant& variant, at::Device device)
    : init_device_(device), head_(head), variant_(variant), unused_(variant) {
  layers_ = builder(Scope(*this), classes);
  if (unused_.drop_path.value_or(0) > 0) {
    throw UsageError(
        "model.drop_path: this model has no stochastic depth. Leave the key out, or take a model "
        "that has, such as a ResNet.");
  }
  if (unused_.zero_init_residual)
    throw UsageError("model.zero_init_residual: is only for ResNets. Leave the key out.");
}

at::Tensor NativeModel::forward(at::Tensor x) {
  // One kernel increments all the counters, in place of a launch for each layer.
  std::vector<at::Tensor> counters;
  for (const auto& [owner, counter] : batch_counters_) {
    if (owner->is_training()) counters.push_back(counter);
  }
  if (!counters.empty()) at::_foreach_add_(counters, 1);
  return layers_(x);
}

std::vector<std::string> NativeModel::transform_weights(WeightTransform transform) {
  transform_ = std::move(transform);
  return transformable_;
}

void NativeModel::replace_batch_norm(BatchNormFunction function) {
  batch_norm_ = std::move(function);
}

void NativeModel::observe_head_input(Observer observer) { head_observer_ = std::move(observer); }

int NativeModel::depth_of(const std::string& parameter) const {
  if (last_layer_ == 0) {
    throw UsageError(
        "optimizer.layer_decay: this model is not divided into layers. Leave the key out, or take "
        "a model that is, such as a ResNet.");
  }
  return last_layer_ - layer_by_parameter_.at(parameter);
}

Scope Scope::operator/(std::string_view name) const {
  Scope inner = *this;
  inner.path_.append(path_.empty() ? "" : ".").append(name);
  return inner;
}

Scope Scope::with_style(Style style) const {
  Scope copy = *this;
  copy.style_ = std::move(style);
  return copy;
}

Scope Scope::with_init(const Init& init) const {
  return with_style({.conv = init, .linear = init, .eps = style_.eps, .momentum = style_.momentum});
}

torch::nn::Module& Scope::module() const {
  auto& modules = model_->modules_by_path_;
  if (const auto found = modules.find(path_); found != modules.end()) return *found->second;
  const std::size_t dot = path_.rfind('.');
  const bool nested = dot != std::string::npos;
  torch::nn::Module& parent = nested ? (Scope(*model_) / path_.substr(0, dot)).module() : *model_;
  const auto child = parent.register_module(nested ? path_.substr(dot + 1) : path_,
                                            std::make_shared<torch::nn::Module>());
  modules.emplace(path_, child.get());
  return *child;
}

at::Tensor Scope::parameter(const std::string& name, at::IntArrayRef shape,
                            const Initializer& initializer, Fans fans) const {
  const at::Tensor values = at::empty(shape, at::device(model_->init_device_));
  if (!values.is_meta()) initializer(values, fans);
  model_->layer_by_parameter_[path_.empty() ? name : path_ + "." + name] = model_->last_layer_;
  return module().register_parameter(name, values);
}

at::Tensor Scope::buffer(const std::string& name, int length, double value) const {
  return module().register_buffer(
      name, at::full({length}, value, at::device(model_->init_device_).dtype(at::kFloat)));
}

double Scope::drop_path(double usual) const {
  model_->unused_.drop_path.reset();
  return model_->variant_.drop_path.value_or(usual);
}

bool Scope::zero_init_residual() const {
  model_->unused_.zero_init_residual = false;
  return model_->variant_.zero_init_residual;
}

Layer Scope::observed_if_head(Layer layer) const {
  if (path_ != model_->head_) return layer;
  return [layer = std::move(layer), observer = &model_->head_observer_](const at::Tensor& x) {
    if (*observer) (*observer)(x);
    return layer(x);
  };
}

const WeightTransform* Scope::register_convolution(bool exempt) const {
  if (++model_->convolutions_ == 1 || exempt) return nullptr;
  model_->transformable_.push_back(path_ + ".weight");
  return &model_->transform_;
}

const BatchNormFunction* Scope::register_batch_norm() const {
  const at::Tensor zero = at::zeros({}, at::device(model_->init_device_).dtype(at::kLong));
  model_->batch_counters_.emplace_back(&module(),
                                       module().register_buffer("num_batches_tracked", zero));
  return &model_->batch_norm_;
}

}  // namespace tarmill::trainer::models
