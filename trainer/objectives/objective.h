#pragma once

#include "trainer/engine/device_batch.h"
#include "trainer/objectives/registry.h"

namespace tarmill {

class Objective {
 public:
  virtual ~Objective() = default;

  /// The loss of each sample, not yet weighted.
  [[nodiscard]] virtual at::Tensor losses(const at::Tensor& logits, const DeviceBatch& batch) = 0;
};

[[nodiscard]] inline at::Tensor cross_entropy(const at::Tensor& logits, const at::Tensor& labels) {
  return at::cross_entropy_loss(logits, labels, {}, at::Reduction::None);
}

// Each reads its own keys, and is listed in the table in registry.cpp.
[[nodiscard]] ObjectiveFactory read_erm(const Setting& section);

}  // namespace tarmill
