#pragma once

#include <string>

#include "common/reinforcement/set_manifest.h"
#include "common/shards/dataset.h"

namespace tarmill::reinforcement {

/// A finished reinforcement set: augmented views of a dataset's images, stored as their random
/// choices with a teacher's outputs. It is checked against that dataset. Any thread may use it.
class ReinforcementSet {
 public:
  /// `folder` may be remote. Throws `UsageError` if the set is missing, unfinished or for other
  /// shards, and `DataError` if it is damaged.
  ReinforcementSet(const std::string& folder, const shards::Dataset& images,
                   const shards::ShardAccess& access);

  [[nodiscard]] const std::string& name() const { return name_; }
  [[nodiscard]] const ViewChain& chain() const { return chain_; }
  [[nodiscard]] const MemberFormat& format() const { return format_; }
  /// Returns a hash of the set's contents, which does not depend on its location.
  [[nodiscard]] std::uint64_t fingerprint() const;

  /// The `.dr` member of the dataset's sample with that number.
  [[nodiscard]] shards::SampleRef member(std::int64_t sample) const { return sidecars_[sample]; }

 private:
  void check_sidecar(std::size_t shard, const shards::Dataset& images) const;

  std::string name_;
  SetManifest manifest_;
  ViewChain chain_;
  MemberFormat format_;
  shards::Dataset sidecars_;
};

/// Throws `DataError` for a fault in the views of one image. `why` starts with "it" or "its".
[[noreturn]] void throw_damaged_member(const shards::SampleRef& member, std::string_view why);

}  // namespace tarmill::reinforcement
