#pragma once

#include <ATen/ATen.h>

#include "trainer/networks/quantizer.h"

namespace tarmill {

/// Of a convolution's weight, outside autograd. Does not wait for the device.
[[nodiscard]] at::Tensor quantized(const at::Tensor& weight, Quantizer quantizer);

/// Has exactly the quantized values, and passes its gradient to `weight` unchanged.
[[nodiscard]] inline at::Tensor straight_through(const at::Tensor& weight, Quantizer quantizer) {
  return (weight - weight.detach()) + quantized(weight.detach(), quantizer);
}

}  // namespace tarmill
