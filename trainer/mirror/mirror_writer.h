#pragma once

#include "trainer/mirror/manifest.h"
#include "trainer/mirror/mirror_lease.h"

namespace tarmill::trainer::mirror {

/// The one writer of a mirror. Its user uploads files, names them in `draft`, and commits. After an
/// `IoError` any call may be made again, and after `LeaseLost` only `take`.
class MirrorWriter {
 public:
  /// Touches no storage.
  MirrorWriter(const Mirror& mirror, lease::Claim claim, double lease_seconds)
      : mirror_(mirror), lease_(mirror, claim, lease_seconds) {}

  [[nodiscard]] const Mirror& mirror() const { return mirror_; }
  [[nodiscard]] MirrorLease& lease() { return lease_; }

  /// Takes the lease, and starts the draft as a copy of the newest manifest.
  void take(MirrorLease::Watch watch, const std::stop_token& stop);

  /// The next manifest.
  [[nodiscard]] Manifest& draft() { return draft_; }

  /// Uploads a file under a new name, which ends in `label`.
  [[nodiscard]] StoredFile upload(std::string_view label, const storage::FileContent& content,
                                  std::uint64_t hash, const std::stop_token& stop);
  [[nodiscard]] StoredFile upload(std::string_view label, std::string_view text,
                                  const std::stop_token& stop);

  /// Publishes the draft if it has changed, and removes all that it does not name. Files that
  /// someone else has removed then leave the draft, which `is_committed` shows.
  void commit(const std::stop_token& stop);
  [[nodiscard]] bool is_committed() const { return draft_ == committed_; }

 private:
  void forget_missing(const std::vector<std::string>& present);
  void abort_uploads(std::int64_t term, const std::stop_token& stop);

  const Mirror mirror_;
  MirrorLease lease_;
  Manifest draft_;
  std::optional<Manifest> committed_;  // Empty until this term has a manifest of its own.
  bool may_have_abandoned_uploads_ = true;
};

}  // namespace tarmill::trainer::mirror
