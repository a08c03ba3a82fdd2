#pragma once

#include <functional>
#include <memory>

#include "common/recipe/setting.h"

namespace tarmill {

class Objective;

using ObjectiveFactory = std::function<std::shared_ptr<Objective>()>;

[[nodiscard]] ObjectiveFactory read_objective(const Setting& section);

}  // namespace tarmill
