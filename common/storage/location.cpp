#include "common/storage/location.h"

#include <algorithm>
#include <array>
#include <charconv>

#include "common/base/file.h"
#include "common/base/text.h"
#include "common/storage/secrets.h"

namespace tarmill::storage {
namespace {

struct PathAndQuery {
  std::string path;
  std::string query;  // With its question mark.
};

// In a path, an S3 key or a name on the Hub, `?` and `%` are characters like any other.
bool is_web(std::string_view name) {
  return name.starts_with("http://") || name.starts_with("https://");
}

PathAndQuery split_query(const std::string& name) {
  const std::size_t mark = std::min(is_web(name) ? name.find('?') : name.size(), name.size());
  return {.path = name.substr(0, mark), .query = name.substr(mark)};
}

std::string filename_in_command(std::string command) {
  std::ranges::replace_if(command, [](char c) { return is_among(c, "'\"?|;<>\t\n"); }, ' ');
  std::string found;
  for (const std::string_view word : split(command, " ")) {
    if (has_tar_extension(word)) found = word.substr(word.find_last_of("/:") + 1);
  }
  return found;
}

}  // namespace

bool is_local(std::string_view name) {
  const std::size_t separator = name.find("://");
  const bool is_url = separator != std::string::npos && name.find('/') > separator;
  return name.starts_with("file:") || (!is_url && !is_command(name));
}

std::string local_path(const std::string& name) {
  if (!is_local(name)) {
    throw UsageError("{}: a local or mounted path is needed here.", without_secrets(name));
  }
  for (const std::string_view prefix : {"file://", "file:"}) {
    if (name.starts_with(prefix)) return name.substr(prefix.size());
  }
  return expand_home(name);
}

std::string name_for_path(const std::string& path) {
  return path.find(':') < path.find('/') ? "./" + path : path;
}

bool has_tar_extension(std::string_view filename) {
  return std::ranges::any_of(
      std::array{".tar", ".tgz", ".tar.gz", ".tar.zst", ".tar.bz2", ".tar.xz"},
      [&](const char* extension) { return filename.ends_with(extension); });
}

std::string name_in(const std::string& folder, const std::string& filename) {
  if (is_local(folder)) return name_for_path(Path(local_path(folder)) / filename);
  const auto [path, query] = split_query(folder);
  return fmt::format("{}{}{}{}", path, path.ends_with('/') ? "" : "/",
                     is_web(folder) ? percent_encoded(filename, "/") : filename, query);
}

std::string folder_of(const std::string& name) {
  if (is_local(name)) return name_for_path(Path(local_path(name)).parent_path());
  const auto [path, query] = split_query(name);
  return path.substr(0, path.rfind('/') + 1) + query;
}

std::string filename_of(const std::string& name) {
  if (is_command(name)) return filename_in_command(name);
  if (is_local(name)) return Path(local_path(name)).filename();
  const std::string path = split_query(name).path;
  const std::string last = path.substr(path.rfind('/') + 1);
  // An encoded slash must not turn the file name into a path.
  return is_web(name) ? Path(percent_decoded(last)).filename().string() : last;
}

std::string percent_decoded(std::string_view text) {
  std::string plain;
  for (std::size_t i = 0; i < text.size(); ++i) {
    std::uint8_t byte = 0;
    const char* const digits = text.data() + i + 1;
    const bool escaped = text[i] == '%' && i + 2 < text.size() &&
                         std::from_chars(digits, digits + 2, byte, 16).ptr == digits + 2;
    plain += escaped ? static_cast<char>(byte) : text[i];
    if (escaped) i += 2;
  }
  return plain;
}

std::string percent_encoded(std::string_view text, std::string_view kept) {
  std::string encoded;
  for (const char c : text) {
    if (is_alphanumeric(c) || is_among(c, "-._~") || is_among(c, kept)) {
      encoded += c;
    } else {
      encoded += fmt::format("%{:02X}", static_cast<std::uint8_t>(c));
    }
  }
  return encoded;
}

}  // namespace tarmill::storage
