#pragma once

#include <functional>
#include <string>
#include <vector>

#include "shardtool/pack/output_folder.h"
#include "shardtool/pack/shard_plan.h"

namespace tarmill::shardtool::pack {

struct OutputOptions {
  Path folder;
  std::string name;  // The prefix of the shards' names. If empty, the dataset's default is used.
  ShardLimit limit;
  std::uint64_t seed = 0;
  bool seek_tables = true;
  bool baseline = false;  // Whether progressive JPEGs are rewritten.
};

/// A dataset's samples, in the order in which they are to be stored.
struct PlannedDataset {
  std::string default_name;
  std::vector<std::string> classes;
  std::string label_lists;                             // See `Manifest::label_lists`.
  shards::PerSplit<std::string> alt_labels;            // See `ShardList::alt_label`.
  shards::PerSplit<std::vector<std::uint64_t>> sizes;  // Each sample's bytes in a tar.
  std::function<PackedSample(shards::Split, std::size_t sample)> load;
  /// A hash of everything that decides the samples' bytes and is known without reading them.
  std::uint64_t digest = 0;
};

/// Throws `UsageError` unless `name` can start the names of shards.
void require_plain_name(const std::string& name);

/// Writes shards, indexes and `_info.json`, and prints the counts. If the same plan was interrupted
/// in this folder, its finished shards are kept unread.
void write_dataset(const PlannedDataset& dataset, const OutputOptions& options);

/// Like `write_dataset`, but the shards follow those of the dataset in `folder`, and take its name.
void add_to_dataset(const PlannedDataset& more, const OutputOptions& options,
                    const OutputFolder& folder);

}  // namespace tarmill::shardtool::pack
