#pragma once

#include <optional>
#include <string>
#include <vector>

#include "common/recipe/value.h"
#include "trainer/launch/assignment.h"
#include "trainer/launch/placement.h"

namespace tarmill {

/// The flags that say where and with what ranks run. None of them is part of a recipe.
struct LaunchOptions {
  PlacementFlags placement;
  std::string device = "cpu";
  std::string comms;  // By default, NCCL on CUDA and Gloo on the CPU.
  int threads = 0;
  int loader_threads = 0;
  std::string loader_memory;
  std::vector<std::string> loaders;
  std::string keys;
  std::optional<double> time_limit;
};

/// Runs `task` on this machine's ranks, with a loader for `recipe` unless others are named, and a
/// store unless there is one. `task` need only say what to do. Returns when they have ended.
[[nodiscard]] Outcome launch(const Value& recipe, Assignment task, const LaunchOptions& options,
                             const Placement& placement);

}  // namespace tarmill
