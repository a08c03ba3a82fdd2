#pragma once

#include <optional>

#include "common/recipe/quantity.h"

namespace tarmill::trainer::config {

/// How long a run lasts, and how often each periodic task falls due.
struct Intervals {
  recipe::Quantity length;
  recipe::Quantity report;
  recipe::Quantity eval;
  recipe::Quantity checkpoint;
  recipe::Quantity keep;  // How often a checkpoint is kept from pruning.
  recipe::Quantity layers;
  std::optional<int> patience;  // The run ends after this many evaluations with no new best.
};

}  // namespace tarmill::trainer::config
