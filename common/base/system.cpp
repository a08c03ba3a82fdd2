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

std::filesystem::path this_program() { return std::filesystem::read_symlink("/proc/self/exe"); }

}  // namespace tarmill
