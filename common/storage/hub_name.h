#pragma once

#include <string>
#include <string_view>

namespace tarmill::storage {

inline constexpr std::string_view kHubPrefix = "hf://";

/// The parts of `hf://datasets/OWNER/NAME[@REVISION]/PATH`, or of the same with `models`.
struct HubName {
  std::string kind;        // `datasets` or `models`.
  std::string repository;  // OWNER/NAME.
  std::string revision = "main";
  std::string path;  // With no slash at either end, and empty for the top folder.

  /// Throws `UsageError`.
  [[nodiscard]] static HubName parse(const std::string& name);

  /// What follows the endpoint in the URL of this file, and in that of this folder's listing.
  [[nodiscard]] std::string resolve_target() const;
  [[nodiscard]] std::string tree_target() const;
};

}  // namespace tarmill::storage
