#pragma once

#include <ATen/ATen.h>

#include <utility>

/// The kernels over tensors [N, C, H, W] that batch norm is made of. They accept any device, dtype
/// and layout, and take a single pass for float32 or bfloat16 in channels-last on the CPU.
namespace tarmill::trainer::runners {

/// Returns Σu and Σu·v for each channel, as doubles.
[[nodiscard]] std::pair<at::Tensor, at::Tensor> channel_sums(const at::Tensor& u,
                                                             const at::Tensor& v);

/// Returns a·u + c, or a·u + c + b·v, where a, b and c have a value for each channel.
[[nodiscard]] at::Tensor channel_affine(const at::Tensor& u, const at::Tensor& a,
                                        const at::Tensor& c, const at::Tensor& v = {},
                                        const at::Tensor& b = {});

}  // namespace tarmill::trainer::runners
