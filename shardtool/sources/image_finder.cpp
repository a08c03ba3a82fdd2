#include "shardtool/sources/image_finder.h"

#include <algorithm>
#include <ranges>

#include "common/base/text.h"
#include "common/shards/members.h"
#include "shardtool/files/disk.h"
#include "shardtool/files/unicode.h"

namespace tarmill::shardtool::sources {
namespace {

std::string normal_path(std::string_view name) {
  return Path(expand_home(replaced(name, "\\", "/"))).lexically_normal();
}

// Each part of the path may be in another Unicode form.
std::optional<Path> find_on_disk(Path folder, const std::string& path) {
  std::error_code absent;
  if (is_regular_file(folder / path, absent)) return folder / path;
  if (files::composed(path) == files::decomposed(path)) return std::nullopt;
  for (const Path& part : Path(path)) {
    const Path composed = folder / files::composed(part.native());
    folder = exists(composed, absent) ? composed : folder / files::decomposed(part.native());
  }
  return is_regular_file(folder, absent) ? std::optional(folder) : std::nullopt;
}

std::optional<files::SplitKind> split_of_top_folder(const files::SourceFile& file) {
  const auto name = files::parse_split_name(file.path.substr(0, file.path.find('/')));
  return name ? std::optional(name->kind) : std::nullopt;
}

}  // namespace

std::string listed_path(std::string_view name) {
  return normal_path(name) + (files::has_image_extension(name) ? "" : ".");
}

std::string split_folder_around(const files::SourceFile& list) {
  std::vector<std::string_view> folders = split(list.folder(), "/");
  // A list that is named as a source has no folder in the tree.
  const std::string parent =
      std::filesystem::absolute(list.origin).lexically_normal().parent_path().filename();
  if (list.folder().empty() && list.where() == list.origin) folders = {parent};
  for (const std::string_view folder : std::views::reverse(folders)) {
    if (files::parse_split_name(folder)) return std::string(folder);
  }
  return "";
}

ImageFinder::ImageFinder(const files::FileTree& tree, const files::SourceFile& list)
    : tree_(tree), list_(list.where()) {
  constexpr std::size_t kMaxTopFolders = 8;
  const std::array<std::string, 3> subfolders{"", std::string(list.stem()) + "/", "images/"};
  for (const std::string& folder : subfolders)
    own_folders_.push_back(std::string(list.folder()) + folder);
  // A folder at the top of the tree may be another source that holds the images. But a list in
  // train/ never means the file of that name in test/.
  const std::string split_folder = split_folder_around(list);
  for (const files::SourceFile& file : tree.files()) {
    const std::string_view top = file.folder().substr(0, file.folder().find('/') + 1);
    if (!top.empty() && (top_folders_.empty() || top_folders_.back() != top))
      top_folders_.emplace_back(top);
  }
  if (top_folders_.size() > kMaxTopFolders) top_folders_.clear();
  if (!list.folder().empty() && !split_folder.empty())
    std::erase_if(top_folders_, [](const auto& top) { return files::parse_split_name(top); });

  if (list.where() != list.origin) return;  // The list is in an archive.
  const std::string home = list.folder().empty() && files::plain_split(split_folder)
                               ? split_folder + "/"
                               : std::string(list.folder());
  for (const std::string& folder : subfolders)
    disk_folders_.emplace_back(Path(list.origin).parent_path() / folder, home + folder);
  disk_folders_.emplace_back();  // The working folder.
}

std::optional<files::SourceFile> ImageFinder::find(std::string_view name,
                                                   std::optional<files::SplitKind> split) const {
  std::vector<files::SourceFile> matches = matches_of(name);
  if (matches.empty()) return std::nullopt;
  if (matches.size() > 1 && split) {
    const auto fitting = std::ranges::find(matches, split, split_of_top_folder);
    if (fitting != matches.end()) return std::move(*fitting);
  }
  for (const files::SourceFile& other : std::span(matches).subspan(1)) {
    if (other.read(shards::kMaxMemberBytes) == matches[0].read(shards::kMaxMemberBytes)) continue;
    throw DataError(
        "{}: '{}' may be {} or {}. Put the folder in the list, or name only the list and that "
        "folder as sources.",
        list_, name, matches[0].where(), other.where());
  }
  return std::move(matches.front());
}

std::vector<files::SourceFile> ImageFinder::matches_of(std::string_view name) const {
  if (name.empty()) return {};
  const std::string path = normal_path(name);
  auto found = exact_matches_of(path);
  if (files::has_image_extension(path)) return found;
  const auto try_extension = [&](std::string_view extension) {
    if (found.empty()) found = exact_matches_of(fmt::format("{}.{}", path, extension));
  };
  std::ranges::for_each(image::kExtensions, try_extension, &image::Extension::name);
  std::ranges::for_each(files::kConvertedExtensions, try_extension);
  return found;
}

std::vector<files::SourceFile> ImageFinder::exact_matches_of(const std::string& path) const {
  for (const std::string& folder : own_folders_) {
    if (const files::SourceFile* const file = tree_.at_in_any_form(folder + path)) return {*file};
  }
  std::vector<files::SourceFile> matches;
  for (const std::string& folder : top_folders_) {
    if (const auto* const file = tree_.at_in_any_form(folder + path)) matches.push_back(*file);
  }
  if (!matches.empty()) return matches;
  for (const auto& [folder, path_in_tree] : disk_folders_) {
    if (const auto file = find_on_disk(folder, path))
      return {files::file_on_disk(*file, Path(path_in_tree) / path)};
  }
  return {};
}

}  // namespace tarmill::shardtool::sources
