#pragma once

#include <functional>
#include <memory>

#include "common/recipe/setting.h"

namespace tarmill {

class Model;

/// Makes a model with fresh weights, drawn from LibTorch's generator.
using ModelFactory = std::function<std::shared_ptr<Model>(int classes)>;

/// The model that `name` names.
[[nodiscard]] ModelFactory read_model(const Setting& name);

}  // namespace tarmill
