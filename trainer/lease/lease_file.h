#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "common/base/file.h"
#include "trainer/lease/claim.h"
#include "trainer/lease/process_identity.h"

/// The files in a run's `lease/`, as docs/formats.md describes them.
namespace tarmill::trainer::lease {

/// A holder appends this line when it releases the lease.
inline constexpr std::string_view kLeaseReleased = "released\n";
/// A live holder touches its file this often at least.
inline constexpr double kLeaseTouchSeconds = 1;

/// What a lease file says of the process that holds it.
struct LeaseHolder {
  Claim claim;
  ProcessIdentity process{.host = "an unknown host"};
  double timeout_seconds = 0;
  bool released = false;
  std::int64_t touched_ns = 0;  // The file's modification time.

  /// Whether the holder has written its identity. Until then, a change of the file's time may be
  /// that write, and not a touch.
  [[nodiscard]] bool is_named() const { return process.pid != 0; }
};

[[nodiscard]] Path lease_file(const Path& folder, std::int64_t number);
/// The highest number of any lease file in `folder`, or 0 if there is none.
[[nodiscard]] std::int64_t highest_lease(const Path& folder);

/// The first line of this process's lease file.
[[nodiscard]] std::string describe_own_lease(Claim claim, double timeout_seconds);
/// Text that is torn or damaged gives a holder that has no name.
[[nodiscard]] LeaseHolder parse_lease(std::string_view text);
/// A file that is absent, half written or damaged gives a holder about whom nothing is known.
[[nodiscard]] LeaseHolder read_lease(const Path& path);

}  // namespace tarmill::trainer::lease
