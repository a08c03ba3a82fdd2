#pragma once

#include <cstdint>
#include <optional>

#include "common/base/file.h"
#include "common/recipe/value.h"
#include "common/shards/split.h"
#include "loader/pipeline/pipeline.h"

namespace tarmill::loader::commands {

struct DumpOptions {
  Path output;
  shards::Split split = shards::Split::train;
  std::int64_t from = 0;
  std::optional<std::int64_t> count;  // By default, one epoch.
  bool keys_only = false;             // Reads no member, so every weight is 1.
  pipeline::PipelineOptions pipeline;
};

/// Writes what a trainer would be given: `samples.jsonl`, and a file for each image and `bytes`.
void dump(recipe::Value recipe, const DumpOptions& options);

}  // namespace tarmill::loader::commands
