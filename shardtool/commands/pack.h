#pragma once

#include <optional>
#include <vector>

#include "common/image/image.h"
#include "shardtool/pack/dataset_writer.h"

namespace tarmill::shardtool::commands {

struct PackOptions {
  std::vector<Path> sources;
  sources::SourceOptions listing;
  pack::OutputOptions output;
  std::optional<double> val_share;  // 0.1 by default. Ignored if the source has its own splits.
  std::optional<int> max_side;
  std::optional<bool> turns_upright;  // True by default, except for a published dataset.
  std::optional<image::Colour> background;
  bool adds = false;  // Whether the output is a dataset, to which only what is new is added.
  bool is_dry_run = false;
};

/// Lists, splits and shuffles the source's images, and writes them as indexed shards.
void pack(const PackOptions& options);

}  // namespace tarmill::shardtool::commands
