#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "common/shards/split.h"
#include "common/storage/object.h"

namespace tarmill::shards {

inline constexpr std::string_view kManifestName = "_info.json";
inline constexpr std::string_view kCatalogueName = "_catalogue.bin";
/// A file that exists in a folder from the start of `shardtool pack` or `reshard` until the
/// manifest is written.
inline constexpr std::string_view kUnfinishedMarker = "_unfinished";

struct ShardList {
  std::vector<std::string> filenames;
  std::vector<std::int64_t> lengths;  // The number of samples in each shard.
  std::string alt_label;  // The key of the `json` members that is the label. Empty for the usual.
};

/// What `_info.json` says of the shards beside it. The layout is timm's, plus class names.
struct Manifest {
  std::string name;
  std::vector<std::string> classes;  // Indexed by label. Empty if unknown.
  PerSplit<ShardList> splits;
  std::string label_lists;  // The field of each sample's list of labels. Empty if it has one label.
};

/// Opens a file that a publisher may have put beside the shards; null if there is none.
[[nodiscard]] std::unique_ptr<storage::Object> find_json_file(
    const std::string& name, const storage::StorageOptions& storage);

/// Reads the `_info.json` of `folder`; empty if there is none.
[[nodiscard]] std::optional<Manifest> read_manifest(const std::string& folder,
                                                    const storage::StorageOptions& storage = {});
[[nodiscard]] std::string encode_manifest(const Manifest& manifest);

}  // namespace tarmill::shards
