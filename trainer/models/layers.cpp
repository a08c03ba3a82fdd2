#include "trainer/models/layers.h"

#include "common/base/error.h"

namespace tarmill::trainer::models {
namespace {

struct Affine {
  at::Tensor weight;
  std::optional<at::Tensor> bias;
};

Affine make_affine(const Scope& scope, const Init& init, at::IntArrayRef shape, bool bias) {
  const auto area = static_cast<double>(c10::multiply_integers(shape.slice(2)));
  const Fans fans{.in = static_cast<double>(shape[1]) * area,
                  .out = static_cast<double>(shape[0]) * area};
  Affine affine{.weight = scope.parameter("weight", shape, init.weight, fans)};
  if (bias) affine.bias = scope.parameter("bias", {shape[0]}, init.bias, fans);
  return affine;
}

// For each sample of `x`, 0 with probability `p`, and otherwise what keeps the mean.
at::Tensor survival_mask(const at::Tensor& x, double p) {
  std::vector<std::int64_t> shape(static_cast<std::size_t>(x.dim()), 1);
  shape.front() = x.size(0);
  return x.new_empty(shape).bernoulli_(1 - p).div_(1 - p);
}

}  // namespace

Layer sequential(Layers layers) {
  std::erase(layers, nullptr);
  return [layers = std::move(layers)](at::Tensor x) {
    for (const Layer& layer : layers) x = layer(x);
    return x;
  };
}

Layer residual(const Scope& scope, Layer branch, double p) {
  return [p, branch = std::move(branch), module = &scope.module()](const at::Tensor& x) {
    const at::Tensor y = branch(x);
    if (p == 0 || !module->is_training()) return x + y;
    return at::addcmul(x, y, survival_mask(y, p));
  };
}

Layer stochastic_depth(const Scope& scope, double p) {
  if (p == 0) return {};
  return [p, module = &scope.module()](const at::Tensor& x) {
    return module->is_training() ? x * survival_mask(x, p) : x;
  };
}

Layer conv(const Scope& scope, const Conv& shape) {
  const Affine affine = make_affine(
      scope, scope.style().conv,
      {shape.out_channels, shape.in_channels / shape.groups, shape.kernel_size, shape.kernel_size},
      shape.bias);
  const WeightTransform* transform = scope.register_convolution(shape.exempt);
  const std::int64_t stride = shape.stride;
  const std::int64_t padding = shape.padding.value_or(shape.kernel_size / 2);
  return scope.observed_if_head([=, groups = shape.groups](const at::Tensor& x) {
    const bool transformed = transform != nullptr && *transform;
    return at::conv2d(x, transformed ? (*transform)(affine.weight) : affine.weight, affine.bias,
                      {stride, stride}, {padding, padding}, {1, 1}, groups);
  });
}

Layer linear(const Scope& scope, int in_features, int out_features, bool bias) {
  const Affine affine = make_affine(scope, scope.style().linear, {out_features, in_features}, bias);
  return scope.observed_if_head(
      [=](const at::Tensor& x) { return at::linear(x, affine.weight, affine.bias); });
}

Layer batch_norm(const Scope& scope, int channels, double initial_weight) {
  const at::Tensor weight = scope.parameter("weight", {channels}, constant(initial_weight));
  const at::Tensor bias = scope.parameter("bias", {channels}, constant(0));
  const at::Tensor mean = scope.buffer("running_mean", channels, 0);
  const at::Tensor variance = scope.buffer("running_var", channels, 1);
  const BatchNormFunction* replacement = scope.register_batch_norm();
  const double momentum = scope.style().momentum;
  const double eps = scope.style().eps;
  return [=, module = &scope.module()](const at::Tensor& x) {
    const bool training = module->is_training();
    if (training && *replacement) {
      return (*replacement)(x, weight, bias, mean, variance, momentum, eps);
    }
    if (training && x.numel() == channels) {
      throw UsageError(
          "batch norm needs two values of each channel, and this model shrinks a micro-batch to "
          "one. Raise batch.micro, or use larger images.");
    }
    return at::batch_norm(x, weight, bias, mean, variance, training, momentum, eps,
                          at::globalContext().userEnabledCuDNN());
  };
}

Layer layer_norm(const Scope& scope, int width) {
  const at::Tensor weight = scope.parameter("weight", {width}, constant(1));
  const at::Tensor bias = scope.parameter("bias", {width}, constant(0));
  return [=, eps = scope.style().eps](const at::Tensor& x) {
    return at::layer_norm(x, {width}, weight, bias, eps);
  };
}

Layer dropout(const Scope& scope, double p) {
  return [p, module = &scope.module()](const at::Tensor& x) {
    return at::dropout(x, p, module->is_training());
  };
}

Layer conv_norm(const Scope& scope, const Conv& shape, Layer activation, int first_index) {
  return sequential({conv(scope / first_index, shape),
                     batch_norm(scope / (first_index + 1), shape.out_channels),
                     std::move(activation)});
}

Layer inverted_residual(const Scope& scope, InvertedResidual shape, const Layer& activation) {
  const int expanded = shape.in_channels * shape.expand_ratio;
  const bool expands = shape.expand_ratio > 1;
  const int first_index = expands ? 3 : 0;
  const Layer branch =
      sequential({expands ? conv_norm(scope, {shape.in_channels, expanded}, activation) : Layer(),
                  conv_norm(scope, Conv::depthwise(expanded, shape.kernel_size, shape.stride),
                            activation, first_index),
                  conv_norm(scope, {expanded, shape.out_channels}, {}, first_index + 3)});
  return shape.stride == 1 && shape.in_channels == shape.out_channels
             ? residual(scope, branch, shape.drop_path)
             : branch;
}

Layer squeeze_excitation(const Scope& scope, int channels, int squeezed, Layer activation,
                         Layer gate) {
  return [scale = sequential(
              {conv(scope / "fc1", Conv{channels, squeezed}.biased()), std::move(activation),
               conv(scope / "fc2", Conv{squeezed, channels}.biased()), std::move(gate)})](
             const at::Tensor& x) { return x * scale(at::adaptive_avg_pool2d(x, {1, 1})); };
}

Layer attention(int heads) {
  return [heads](const at::Tensor& x) {
    const auto qkv = x.unflatten(2, {3, heads, -1}).permute({2, 0, 3, 1, 4}).unbind();
    return at::scaled_dot_product_attention(qkv[0], qkv[1], qkv[2]).transpose(1, 2).flatten(2);
  };
}

Layer max_pool(int kernel_size, int stride, int padding, bool ceil_mode) {
  return [=](const at::Tensor& x) {
    return at::max_pool2d(x, kernel_size, stride, padding, 1, ceil_mode);
  };
}

Layer flatten_at(int side) {
  return [side](const at::Tensor& x) {
    // At the usual size the pooling does nothing, and CUDA has no deterministic gradient for it.
    const bool has_size = x.size(2) == side && x.size(3) == side;
    return (has_size ? x : at::adaptive_avg_pool2d(x, {side, side})).flatten(1);
  };
}

int make_divisible(double channels, int divisor) {
  const int nearest = std::max(1, static_cast<int>(std::lround(channels / divisor))) * divisor;
  return nearest < 0.9 * channels ? nearest + divisor : nearest;
}

}  // namespace tarmill::trainer::models
