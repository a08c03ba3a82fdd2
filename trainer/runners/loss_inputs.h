#pragma once

#include <ATen/ATen.h>

#include <vector>

namespace tarmill::trainer::runners {

/// What a loss compares the logits with. Each tensor has a row for each sample, and the first is
/// [N, classes].
using Targets = std::vector<at::Tensor>;

/// Images and their targets.
struct LossInputs {
  at::Tensor images;
  at::Tensor weights;  // [N]: each sample's weight in the loss.
  at::Tensor truth;    // What counts as correct for accuracy, in the form of `DeviceBatch::labels`.
  Targets targets;

  /// Requires one or more parts of one objective. Images are resized to the last part's size.
  [[nodiscard]] static LossInputs concatenated(const std::vector<LossInputs>& parts);
};

/// Each sample's unweighted loss, and the metrics that are reported beside it. All are [N].
struct Losses {
  at::Tensor total;
  std::vector<at::Tensor> metrics;
};

class Loss {
 public:
  virtual ~Loss() = default;

  [[nodiscard]] virtual Losses losses(const at::Tensor& logits, const Targets& targets) const = 0;

  /// Targets whose cross-entropy has the gradient of this loss. Only a compiled step asks for them,
  /// and only of an objective whose config says that there are such targets.
  [[nodiscard]] virtual at::Tensor soft_targets(const Targets& targets) const {
    return targets.front();
  }
};

}  // namespace tarmill::trainer::runners
