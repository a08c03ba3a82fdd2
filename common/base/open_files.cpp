#include "common/base/open_files.h"

#include <sys/eventfd.h>
#include <sys/resource.h>

#include <algorithm>
#include <array>
#include <cerrno>

#include "common/base/file.h"

namespace tarmill {
namespace {

// libcurl's two wake-up descriptors, a socket on each side of a redirect, a file of the cache and
// a lock.
constexpr int kDescriptorsPerTransfer = 6;

rlimit open_file_limits() {
  rlimit limits{};
  getrlimit(RLIMIT_NOFILE, &limits);
  return limits;
}

}  // namespace

void raise_open_file_limit() {
  // A hard limit may be a billion, and commands that we start may loop over every descriptor.
  constexpr rlim_t kAmple = 65'536;
  rlimit limits = open_file_limits();
  limits.rlim_cur = std::max(limits.rlim_cur, std::min(limits.rlim_max, kAmple));
  setrlimit(RLIMIT_NOFILE, &limits);  // If it is refused, the shares follow the old limit.
}

std::int64_t open_file_limit() {
  return static_cast<std::int64_t>(std::min<rlim_t>(open_file_limits().rlim_cur, INT32_MAX));
}

std::int64_t max_kept_files() { return open_file_limit() / 4; }

int affordable_transfers(int wanted) {
  const auto affordable = static_cast<int>(open_file_limit() / 2 / kDescriptorsPerTransfer);
  return std::max(std::min(wanted, affordable), 1);
}

bool is_short_of_descriptors() {
  std::array<Descriptor, kDescriptorsPerTransfer> probes;
  for (Descriptor& probe : probes) {
    const int made = eventfd(0, EFD_CLOEXEC);
    if (made < 0) return errno == EMFILE;
    probe = Descriptor(made);
  }
  return false;
}

}  // namespace tarmill
