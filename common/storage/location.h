#pragma once

#include <string>
#include <string_view>

/// Names of shards, of the files beside them, and of their folders: paths, URLs and commands.
namespace tarmill::storage {

inline constexpr std::string_view kPipePrefix = "pipe:";

/// Whether `name` is a path, and neither a URL nor a command.
[[nodiscard]] bool is_local(std::string_view name);
[[nodiscard]] inline bool is_command(std::string_view name) {
  return name.starts_with(kPipePrefix);
}

/// The path that `name` stands for. Throws `UsageError` unless it is local.
[[nodiscard]] std::string local_path(const std::string& name);

/// A name for the file at `path` that cannot be mistaken for a URL or a command.
[[nodiscard]] std::string name_for_path(const std::string& path);

/// Whether `filename` has the extension of a tar, plain or compressed.
[[nodiscard]] bool has_tar_extension(std::string_view filename);

/// `name_in` and `folder_of` keep a URL's query, so that one token can serve a whole folder.
/// Neither takes a command.
[[nodiscard]] std::string name_in(const std::string& folder, const std::string& filename);
[[nodiscard]] std::string folder_of(const std::string& name);

/// The last part of a path or URL. A command gives the file name in its last word that names a tar,
/// or an empty string if none does.
[[nodiscard]] std::string filename_of(const std::string& name);

/// Percent-encodes all but letters, digits, `-._~` and the characters of `kept`.
[[nodiscard]] std::string percent_encoded(std::string_view text, std::string_view kept = "");
[[nodiscard]] std::string percent_decoded(std::string_view text);

}  // namespace tarmill::storage
