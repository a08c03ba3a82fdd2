#pragma once

#include <cstdint>

#include "common/base/error.h"
#include "common/recipe/value.h"
#include "loader/pipeline.h"

namespace tarmill {

struct BenchOptions {
  std::int64_t samples = 10'000;
  bool json = false;
  PipelineOptions pipeline;
};

/// Starts a loader as a child, takes training batches from it over ZeroMQ, and prints the rate.
ExitStatus bench(Value recipe, const BenchOptions& options);

}  // namespace tarmill
