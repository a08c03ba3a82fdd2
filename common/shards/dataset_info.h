#pragma once

#include <algorithm>
#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "common/image/image.h"

namespace tarmill::shards {

struct ShardSummary {
  std::string name;  // The file name, without its folder.
  std::int64_t samples = 0;
  std::uint64_t fingerprint = 0;  // The dataset's fingerprint up to this shard's end.
};

/// One past the number of each shard's last sample.
[[nodiscard]] inline std::vector<std::int64_t> ends_of(std::span<const ShardSummary> shards) {
  std::vector<std::int64_t> ends;
  ends.reserve(shards.size());
  for (const ShardSummary& shard : shards)
    ends.push_back((ends.empty() ? 0 : ends.back()) + shard.samples);
  return ends;
}

/// A source that is filtered, balanced or one of several.
struct SourceSummary {
  std::string name;   // Of its shards, with no secret.
  std::string rules;  // Its keys but `shards`, as YAML with no path.
  std::string lists;  // The hash of each list of keys, in words; empty if it has none.
  std::int64_t samples = 0;
  double share = 0;  // Of the training stream.
  /// The passes that its smallest class makes in one of the source's; 0 if it is not balanced.
  double most_passes = 0;
};

/// All that a client knows of a dataset.
struct DatasetInfo {
  /// A hash of the keys, labels and byte counts in order. It does not depend on paths or
  /// shard boundaries. That of a mix also covers weights and balance.
  std::uint64_t fingerprint = 0;
  /// A hash of how many samples each shard has, which matters only to `Shuffle::shards`.
  std::uint64_t layout = 0;
  std::int64_t samples = 0;
  std::uint64_t needed_bytes = 0;  // The size of all the members that the outputs read.
  /// Whether neighbours share a label far more often than chance would have it.
  bool sorted_by_class = false;
  std::vector<std::string> class_names;  // Indexed by label. Empty if unknown.

  /// The highest label, which is -1 if there is none, and the first sample that has it.
  int top_label = 0;
  std::string top_label_shard;
  std::string top_label_key;

  std::vector<ShardSummary> shards;  // A loader leaves out those of a huge lazy dataset.
  /// A hash of the shards' signatures and the sources' rules, which no choice of outputs changes.
  /// It is 0 only from a loader with no outputs.
  std::uint64_t shards_signature = 0;
  /// Whether the samples are numbered by published counts. If so, the hashes are of file names and
  /// counts, and all that is said of labels and sizes is judged from the first shard.
  bool is_counted = false;
  std::vector<SourceSummary> sources;  // Empty for plain shards.

  /// A hash of all the reinforcement sets that the loader has for this dataset, in order; 0
  /// if there is none.
  std::uint64_t reinforcement_fingerprint = 0;
  int reinforcement_classes = 0;
  image::Size reinforcement_size;  // The size of those sets' augmented views.

  [[nodiscard]] int classes() const {
    return std::max(top_label + 1, static_cast<int>(class_names.size()));
  }
};

}  // namespace tarmill::shards
