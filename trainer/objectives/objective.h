#pragma once

#include "trainer/objectives/registry.h"
#include "trainer/runners/loss_inputs.h"
#include "trainer/tensor/device_batch.h"

namespace tarmill::trainer::objectives {

/// Decides what the model is trained towards: it turns a batch into targets, and is their loss.
class Objective : public runners::Loss {
 public:
  [[nodiscard]] virtual runners::LossInputs loss_inputs(const tensor::DeviceBatch& batch) = 0;
};

/// Loss inputs whose one target is the batch's labels, mixed as its images were and then smoothed.
[[nodiscard]] runners::LossInputs loss_inputs_from_labels(const tensor::DeviceBatch& batch,
                                                          int classes, double smoothing);

[[nodiscard]] inline at::Tensor cross_entropy(const at::Tensor& logits, const at::Tensor& targets) {
  return -(targets * logits.log_softmax(1)).sum(1);
}

/// KL(targets ‖ softmax(logits)) for each row.
[[nodiscard]] inline at::Tensor kl_divergence(const at::Tensor& logits, const at::Tensor& targets) {
  return (targets.xlogy(targets) - targets * logits.log_softmax(1)).sum(1);
}

// Each function reads one objective's keys, and is listed in the table in registry.cpp.
[[nodiscard]] ObjectiveConfig read_erm(const recipe::Setting& section);
[[nodiscard]] ObjectiveConfig read_bce(const recipe::Setting& section);
[[nodiscard]] ObjectiveConfig read_kd(const recipe::Setting& section);
[[nodiscard]] ObjectiveConfig read_dr(const recipe::Setting& section);

}  // namespace tarmill::trainer::objectives
