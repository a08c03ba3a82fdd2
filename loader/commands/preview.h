#pragma once

#include <cstdint>

#include "common/base/file.h"
#include "common/recipe/value.h"
#include "common/shards/split.h"
#include "loader/pipeline/pipeline.h"

namespace tarmill::loader::commands {

struct PreviewOptions {
  Path output;
  shards::Split split = shards::Split::train;
  std::int64_t from = 0;
  int count = 48;
  pipeline::PipelineOptions pipeline;
};

/// Writes one PNG with the images that a trainer would be given, row by row, and prints what else
/// each sample has. With `data.outputs`, the sheet shows that too.
void preview(recipe::Value recipe, const PreviewOptions& options);

}  // namespace tarmill::loader::commands
