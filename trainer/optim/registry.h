#pragma once

#include <functional>
#include <memory>

#include "common/recipe/setting.h"

namespace tarmill {

class Optimizer;
struct NamedTensors;

struct OptimizerSettings {
  std::function<std::shared_ptr<Optimizer>(const NamedTensors& parameters)> make;
  double clip_norm = 0;  // The most that the norm of the whole gradient may be; 0 for no limit.
};

[[nodiscard]] OptimizerSettings read_optimizer(const Setting& section);

}  // namespace tarmill
