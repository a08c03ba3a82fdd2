#pragma once

#include <filesystem>
#include <optional>
#include <string>

namespace tarmill {

/// The variable's value, unless it is unset or empty.
[[nodiscard]] std::optional<std::string> environment(const char* name);

[[nodiscard]] std::string host_name();

/// The processors' worth of time that this process's cgroups grant it, if they set a limit.
/// `root` is where /proc and /sys lie.
[[nodiscard]] std::optional<double> cpu_quota(const std::filesystem::path& root = "/");

/// The number of processors that this process can keep busy, by its affinity and its quota.
[[nodiscard]] int usable_cpus();

/// Where this program was when it was first asked, even if an upgrade has since replaced it.
[[nodiscard]] const std::filesystem::path& this_program();

}  // namespace tarmill
