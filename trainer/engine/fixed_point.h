#pragma once

#include <ATen/ATen.h>

#include "trainer/engine/tally.h"

namespace tarmill {

/// Adds `values`, one of `terms` such terms, to the fixed-point `sums`. A value that is not finite,
/// or so large that the total might overflow, adds 0 and counts in `refused` instead: two overflows
/// could sum to a harmless number. Does not wait for the device.
inline void add_fixed_point(const at::Tensor& sums, const at::Tensor& values, int terms,
                            const at::Tensor& refused) {
  // Negated, so that NaN fails too. A power of two scales a float exactly.
  const at::Tensor unfit = values.abs().lt(0x1p31 / terms).logical_not_();
  refused.add_(unfit.any());
  sums.add_(values.masked_fill(unfit, 0).mul_(kFixedPointOne).round_().to(at::kLong));
}

}  // namespace tarmill
