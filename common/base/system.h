#pragma once

#include <filesystem>
#include <optional>
#include <string>

namespace tarmill {

/// The variable's value, unless it is unset or empty.
[[nodiscard]] std::optional<std::string> environment(const char* name);

[[nodiscard]] std::string host_name();

/// The number of processors that this process may run on.
[[nodiscard]] int usable_cpus();

/// Where this program was when it was first asked, even if an upgrade has since replaced it.
[[nodiscard]] const std::filesystem::path& this_program();

}  // namespace tarmill
