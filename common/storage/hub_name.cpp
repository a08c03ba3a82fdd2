#include "common/storage/hub_name.h"

#include <fmt/ranges.h>

#include <algorithm>

#include "common/base/error.h"
#include "common/base/text.h"
#include "common/storage/location.h"
#include "common/storage/secrets.h"

namespace tarmill::storage {
namespace {

bool is_repository_part(std::string_view part) {
  return !part.empty() &&
         std::ranges::all_of(part, [](char c) { return is_alphanumeric(c) || is_among(c, "-_."); });
}

}  // namespace

HubName HubName::parse(const std::string& name) {
  auto parts = split(std::string_view(name).substr(kHubPrefix.size()), "/");
  std::erase(parts, "");
  const bool has_dots =
      std::ranges::any_of(parts, [](std::string_view part) { return part == "." || part == ".."; });
  const auto named = split(parts.size() < 3 ? "" : parts[2], "@");  // NAME, and any REVISION.
  if (parts.size() < 3 || (parts[0] != "datasets" && parts[0] != "models") || has_dots ||
      without_secrets(name) != name || named.size() > 2 || !is_repository_part(parts[1]) ||
      !is_repository_part(named[0]) || named.back().empty()) {
    throw UsageError(
        "{}: expected hf://datasets/OWNER/NAME[@REVISION]/PATH. A token belongs in HF_TOKEN.",
        without_secrets(name));
  }

  HubName parsed{.kind = std::string(parts[0]),
                 .repository = fmt::format("{}/{}", parts[1], named[0])};
  if (named.size() == 2) parsed.revision = percent_decoded(named[1]);
  auto path = std::span(parts).subspan(3);
  // The Hub's own refs may be written with their slashes. In any other revision a slash is %2F.
  if (parsed.revision == "refs" && path.size() >= 2 && (path[0] == "pr" || path[0] == "convert")) {
    parsed.revision = fmt::format("refs/{}/{}", path[0], path[1]);
    path = path.subspan(2);
  }
  parsed.path = fmt::to_string(fmt::join(path, "/"));
  return parsed;
}

std::string HubName::resolve_target() const {
  return fmt::format("{}/{}/resolve/{}/{}", kind == "models" ? "" : "/" + kind, repository,
                     percent_encoded(revision), percent_encoded(path, "/"));
}

std::string HubName::tree_target() const {
  return fmt::format("/api/{}/{}/tree/{}{}{}", kind, repository, percent_encoded(revision),
                     path.empty() ? "" : "/", percent_encoded(path));
}

}  // namespace tarmill::storage
