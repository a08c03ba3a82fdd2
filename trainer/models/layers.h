#pragma once

#include <optional>
#include <vector>

#include "trainer/models/native_model.h"

/// The building blocks of the native models. Each keeps the memory format of its input.
namespace tarmill::trainer::models {

using Layers = std::vector<Layer>;

/// Applies `layers` in order, as `nn.Sequential` does. Empty layers are skipped.
[[nodiscard]] Layer sequential(Layers layers);

/// Computes x + branch(x). The branch must not change x in place. In training, stochastic depth
/// drops the branch for each sample with probability `p`.
[[nodiscard]] Layer residual(const Scope& scope, Layer branch, double p = 0);
/// The same stochastic depth, as a branch's last layer. Empty if `p` is 0.
[[nodiscard]] Layer stochastic_depth(const Scope& scope, double p);

/// The options of a 2-D convolution.
struct Conv {
  int in_channels = 0;
  int out_channels = 0;
  int kernel_size = 1;
  int stride = 1;
  int groups = 1;
  std::optional<int> padding;  // By default, half the kernel.
  bool bias = false;
  bool exempt = false;  // Whether `Model::transform_weights` skips this convolution.

  [[nodiscard]] static Conv depthwise(int channels, int kernel_size, int stride) {
    return {channels, channels, kernel_size, stride, channels};
  }
  [[nodiscard]] Conv biased() const {
    Conv copy = *this;
    copy.bias = true;
    return copy;
  }
};

[[nodiscard]] Layer conv(const Scope& scope, const Conv& shape);
[[nodiscard]] Layer linear(const Scope& scope, int in_features, int out_features, bool bias = true);
[[nodiscard]] Layer batch_norm(const Scope& scope, int channels, double initial_weight = 1);
/// Normalises over the last dimension.
[[nodiscard]] Layer layer_norm(const Scope& scope, int width);
[[nodiscard]] Layer dropout(const Scope& scope, double p);

/// A convolution, a batch norm, and the activation if there is one. The first two are numbered
/// `first_index` and `first_index + 1` in `scope`.
[[nodiscard]] Layer conv_norm(const Scope& scope, const Conv& shape, Layer activation = {},
                              int first_index = 0);

/// MobileNet V2's block: a 1x1 expansion unless `expand_ratio` is 1, a depthwise convolution and a
/// 1x1 projection. They are numbered in one flat sequence with their batch norms and activations.
/// The input is added if it has the output's shape.
struct InvertedResidual {
  int in_channels;
  int out_channels;
  int stride;
  int expand_ratio;
  int kernel_size = 3;
  double drop_path = 0;  // The rate of stochastic depth, if the input is added.
};
[[nodiscard]] Layer inverted_residual(const Scope& scope, InvertedResidual shape,
                                      const Layer& activation);

/// Scales each channel by gate(fc2(activation(fc1(the channels' means)))).
[[nodiscard]] Layer squeeze_excitation(const Scope& scope, int channels, int squeezed,
                                       Layer activation, Layer gate);

/// Multi-head attention, from packed queries, keys and values [N, tokens, 3 * width] to
/// [N, tokens, width].
[[nodiscard]] Layer attention(int heads);

[[nodiscard]] Layer max_pool(int kernel_size, int stride, int padding = 0, bool ceil_mode = false);
/// Average-pools to `side` x `side`, and flattens to [N, C * side * side].
[[nodiscard]] Layer flatten_at(int side);
inline at::Tensor spatial_mean(const at::Tensor& x) { return x.mean({2, 3}); }

// Only ReLU gains from working in place: the others' gradients would need a copy of the input.
inline at::Tensor relu(const at::Tensor& x) { return x.relu_(); }
inline at::Tensor relu6(const at::Tensor& x) { return at::relu6(x); }
inline at::Tensor silu(const at::Tensor& x) { return at::silu(x); }
inline at::Tensor gelu(const at::Tensor& x) { return at::gelu(x); }
inline at::Tensor sigmoid(const at::Tensor& x) { return at::sigmoid(x); }
inline at::Tensor hardswish(const at::Tensor& x) { return at::hardswish(x); }
inline at::Tensor hardsigmoid(const at::Tensor& x) { return at::hardsigmoid(x); }

/// Rounds to the nearest multiple of `divisor`, or to the next if that would lose over a tenth.
[[nodiscard]] int make_divisible(double channels, int divisor = 8);

}  // namespace tarmill::trainer::models
