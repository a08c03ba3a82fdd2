#include "common/base/system.h"

#include <sys/utsname.h>
#include <tbb/info.h>

#include <cstdlib>

namespace tarmill {

std::optional<std::string> environment(const char* name) {
  const char* value = std::getenv(name);  // NOLINT(concurrency-mt-unsafe): nothing calls setenv.
  if (value == nullptr || *value == '\0') return std::nullopt;
  return value;
}

std::string host_name() {
  utsname names{};
  uname(&names);
  return names.nodename;
}

int usable_cpus() { return tbb::info::default_concurrency(); }

const std::filesystem::path& this_program() {
  static const auto path = std::filesystem::read_symlink("/proc/self/exe");
  return path;
}

}  // namespace tarmill
