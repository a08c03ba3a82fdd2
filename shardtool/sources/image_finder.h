#pragma once

#include <optional>
#include <string>
#include <vector>

#include "shardtool/files/file_tree.h"
#include "shardtool/files/split_name.h"

namespace tarmill::shardtool::sources {

/// Finds the images that a list names. A name is a path relative to the list's folder, the working
/// folder or another source, in any Unicode form, and may have backslashes. It may omit the file
/// extension, or a first folder that is called `images` or named like the list. Any thread may call
/// the methods.
class ImageFinder {
 public:
  ImageFinder(const files::FileTree& tree, const files::SourceFile& list);

  [[nodiscard]] bool has(std::string_view name) const { return !matches_of(name).empty(); }

  /// Returns nothing if no file matches. Of several in the tree's top folders, the one in the
  /// folder for `split` is taken. Throws `DataError` if that leaves a choice of different files.
  [[nodiscard]] std::optional<files::SourceFile> find(
      std::string_view name, std::optional<files::SplitKind> split = {}) const;

 private:
  [[nodiscard]] std::vector<files::SourceFile> matches_of(std::string_view name) const;
  [[nodiscard]] std::vector<files::SourceFile> exact_matches_of(const std::string& path) const;

  const files::FileTree& tree_;
  std::string list_;  // Its location, for messages.
  // These are searched in order: the list's own folders, the top of the tree, and the disk.
  std::vector<std::string> own_folders_;
  std::vector<std::string> top_folders_;
  std::vector<std::pair<Path, std::string>> disk_folders_;  // Each with its path for the tree.
};

/// A listed name as a path. A name with no extension gains a dot, so that `stem_of` keeps it whole.
[[nodiscard]] std::string listed_path(std::string_view name);

/// The name of the nearest folder around `list` that is named for a split; empty if none is.
[[nodiscard]] std::string split_folder_around(const files::SourceFile& list);

}  // namespace tarmill::shardtool::sources
