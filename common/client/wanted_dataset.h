#pragma once

#include <cstdint>

#include "common/batch/job.h"
#include "common/protocol/messages.h"

namespace tarmill::client {

/// Tells from a loader's pong whether it can serve a job. A pong has the fingerprint only of the
/// labelled images, so for other outputs the signature of the shards stands in for it.
class WantedDataset {
 public:
  WantedDataset() = default;
  /// `signature` is that of the job's shards. If it or the job's fingerprint is 0, any will do.
  WantedDataset(const batch::Job& job, std::uint64_t signature)
      : split_(job.split),
        by_signature_(!job.outputs.is_null()),
        needs_outputs_(by_signature_ || job.replaces_bad),
        identity_(by_signature_ ? signature : job.fingerprint) {}

  /// Whether any loader that answers can settle the matter, so that none is worth waiting for.
  [[nodiscard]] bool is_any() const { return identity_ == 0 && !needs_outputs_; }

  /// What tells a loader's dataset from others; 0 if it has none.
  [[nodiscard]] std::uint64_t identity_in(const protocol::Pong& pong) const {
    return (by_signature_ ? pong.signatures : pong.fingerprints)[split_];
  }
  [[nodiscard]] std::uint64_t identity_in(const shards::DatasetInfo& dataset) const {
    return by_signature_ ? dataset.shards_signature : dataset.fingerprint;
  }

  [[nodiscard]] bool is_too_new_for(const protocol::Pong& pong) const {
    return needs_outputs_ && pong.signatures.train == 0 && pong.signatures.val == 0;
  }
  [[nodiscard]] bool is_served_by(const protocol::Pong& pong) const {
    return !is_too_new_for(pong) &&
           (identity_ == 0 ? identity_in(pong) != 0 : identity_in(pong) == identity_);
  }

 private:
  shards::Split split_ = shards::Split::train;
  bool by_signature_ = false;
  bool needs_outputs_ = false;
  std::uint64_t identity_ = 0;
};

}  // namespace tarmill::client
