#pragma once

#include <optional>
#include <span>

#include "common/shards/manifest.h"
#include "shardtool/pack/shard_writer.h"

namespace tarmill::shardtool::pack {

/// The folder that a dataset is written to, locked against any other shardtool. In both ways of
/// writing, the manifest comes last, and a kill or a full disk leaves no dataset that is partial.
class OutputFolder {
 public:
  /// Makes the folder if it is absent. Throws `IoError` if another process holds it.
  explicit OutputFolder(Path path);

  [[nodiscard]] const Path& path() const { return path_; }
  [[nodiscard]] const std::optional<shards::Manifest>& manifest() const { return manifest_; }

  /// Writes a whole dataset. Until it is finished, a marker keeps anyone from training on it. If
  /// the same plan, with the same `digest`, was interrupted here, its finished shards are kept.
  void create(std::span<const PlannedShard> shards, const shards::Manifest& manifest,
              std::uint64_t digest) const;

  /// Writes further `shards`, and the `manifest` that lists them after the old ones. Until then the
  /// dataset stays as it was.
  void extend(std::span<const PlannedShard> shards, const shards::Manifest& manifest) const;

  /// Removes what an interrupted `extend` left, since the source may have changed since.
  void discard_unfinished_addition() const;

 private:
  void commit(const shards::Manifest& manifest) const;

  Path path_;
  File lock_;
  std::optional<shards::Manifest> manifest_;
};

}  // namespace tarmill::shardtool::pack
