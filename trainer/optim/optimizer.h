#pragma once

#include "trainer/engine/named_tensors.h"
#include "trainer/optim/registry.h"

namespace tarmill {

class Optimizer {
 public:
  virtual ~Optimizer() = default;

  /// Updates the parameters from their gradients, which it may overwrite. The rate is never folded
  /// into the state, so changing it leaves momentum as it is.
  virtual void step(double rate) = 0;

  /// All that a checkpoint must hold. The tensors exist from the start, and are updated in place.
  [[nodiscard]] virtual NamedTensors state() const = 0;
};

using OptimizerFactory = decltype(OptimizerSettings::make);

// Each reads its own keys, and is listed in the table in registry.cpp.
[[nodiscard]] OptimizerFactory read_sgd(const Setting& section);

}  // namespace tarmill
