#pragma once

#include <string>

#include "common/recipe/value.h"
#include "loader/pipeline.h"

namespace tarmill {

struct ServeOptions {
  std::string endpoint;
  bool insecure = false;  // Allows an endpoint that other machines can reach.
  bool quiet = false;
  PipelineOptions pipeline;
};

/// Serves the recipe's datasets until SIGINT or SIGTERM.
void serve(Value recipe, const ServeOptions& options);

}  // namespace tarmill
