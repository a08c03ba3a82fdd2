#pragma once

#include <memory>

#include "common/base/random.h"
#include "trainer/engine/device_batch.h"
#include "trainer/engine/named_tensors.h"

namespace tarmill {

/// A model with its objective: how a micro-batch becomes gradients.
class Learner {
 public:
  struct Pass {
    at::Tensor loss;  // Weighted and summed.
    at::Tensor logits;
  };

  virtual ~Learner() = default;

  [[nodiscard]] virtual const NamedTensors& parameters() const = 0;
  [[nodiscard]] virtual const NamedTensors& buffers() const = 0;

  /// Adds the gradient of `scale` × the loss to the parameters' gradients, and updates the buffers
  /// in place. Random choices follow from `key`.
  virtual Pass accumulate(const DeviceBatch& batch, Key key, double scale) = 0;

  /// Changes nothing.
  [[nodiscard]] virtual at::Tensor logits(const DeviceBatch& batch) = 0;
};

/// One that runs a native model through autograd.
[[nodiscard]] std::unique_ptr<Learner> make_eager_learner(const EngineSettings& settings,
                                                          at::Device device,
                                                          at::MemoryFormat layout);

}  // namespace tarmill
