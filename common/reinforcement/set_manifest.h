#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "common/recipe/value.h"
#include "common/reinforcement/member_format.h"
#include "common/shards/dataset_info.h"
#include "common/shards/fields.h"
#include "common/storage/object.h"

namespace tarmill::reinforcement {

inline constexpr const char* kSetManifestName = "reinforcement.json";
/// The manifest's name while the set is being made.
inline constexpr const char* kUnfinishedSetName = "unfinished.json";

/// Returns the file name of the sidecar, the tar that holds the views of one shard's images.
[[nodiscard]] inline std::string sidecar_name(std::size_t shard) {
  return fmt::format("views-{:06}.tar", shard);
}

[[nodiscard]] inline shards::Fields sidecar_fields() {
  return {.image = {"dr"}, .label = std::string(shards::Fields::kNoLabel)};
}

/// What a reinforcement set holds, and how it was made.
struct SetManifest {
  struct Teacher {
    std::string name;
    std::uint64_t weights_hash = 0;
  };

  int views = 0;
  int top = 0;
  int classes = 0;
  std::uint64_t seed = 0;
  recipe::Value stages;
  recipe::Value mix;
  bool partners_from_any_shard = false;
  std::string normalization;
  std::vector<Teacher> teachers;
  std::vector<shards::ShardSummary> shards;
  /// The digests of the sidecars' indexes. Empty until the set is finished.
  std::vector<std::uint64_t> sidecars;

  [[nodiscard]] ViewChain chain() const;
  [[nodiscard]] MemberFormat format() const;

  /// Returns the keys that differ. Ignores `sidecars`, and the names of teachers and shards,
  /// which may change.
  [[nodiscard]] std::vector<std::string> differences_from(const SetManifest& other) const;
};

[[nodiscard]] std::string encode_set_manifest(const SetManifest& manifest);
/// Throws `DataError`, which names the file.
[[nodiscard]] SetManifest read_set_manifest(const storage::Object& file);

}  // namespace tarmill::reinforcement
