#pragma once

#include <functional>
#include <unordered_map>
#include <vector>

#include "shardtool/files/source_file.h"

namespace tarmill::shardtool::files {

/// The files of all the sources of a `pack`, as one tree, so that a layout reads the same from
/// folders as from archives.
///
/// The contents of a folder or archive start at the top of the tree. Among several sources, a
/// source that is named for a split or has no subfolders becomes a folder of the tree instead. So
/// does a lone archive with no subfolders.
class FileTree {
 public:
  /// The `output` folder is left out, even if it lies inside a source.
  FileTree(const std::vector<Path>& sources, const Path& output);

  /// All the files, sorted by path with `comes_before`.
  [[nodiscard]] const std::vector<SourceFile>& files() const { return files_; }
  /// The sources that are single files, not folders or archives.
  [[nodiscard]] const std::vector<SourceFile>& named_files() const { return named_files_; }
  [[nodiscard]] const std::vector<Path>& empty_folders() const { return empty_folders_; }
  /// The path of the first source, for messages.
  [[nodiscard]] const std::string& name() const { return name_; }

  /// The folder in which the tree put a lone archive with no subfolders. Empty for other sources.
  [[nodiscard]] std::string_view flat_archive_folder() const;

  /// The file at exactly `path`. All the lookups return null if no file matches, and a pointer that
  /// they return is valid until an archive is next unpacked.
  [[nodiscard]] const SourceFile* at(std::string_view path) const;
  /// Like `at`, but accents may be composed on one side and decomposed on the other.
  [[nodiscard]] const SourceFile* at_in_any_form(std::string_view path) const;
  /// The least deeply nested file that `matches` accepts.
  [[nodiscard]] const SourceFile* find(const std::function<bool(const SourceFile&)>& matches) const;
  /// The least deeply nested file whose path ends in `suffix`, compared by whole components.
  [[nodiscard]] const SourceFile* find(std::string_view suffix) const;

  /// Returns `find(suffix)`, after unpacking the archive at the path `archive` if nothing matches.
  [[nodiscard]] const SourceFile* find_or_unpack(std::string_view suffix, std::string_view archive);

  /// Replaces each archive that `matches` accepts with a folder of the same name, less the
  /// extension. An archive's files replace any that the tree already has at the same paths.
  void unpack(const std::function<bool(const SourceFile&)>& matches);

 private:
  void add_source(const Path& source, const Path& output, const std::vector<Path>& all);
  void sort();

  const std::string name_;
  const Path scratch_;
  std::vector<SourceFile> files_;
  // Only the files whose paths are not composed already.
  std::unordered_map<std::string, const SourceFile*> by_composed_path_;
  std::vector<SourceFile> named_files_;
  std::vector<Path> empty_folders_;
};

/// Compares paths component by component, in byte order: `a/z` comes before `a-b/c`.
[[nodiscard]] bool comes_before(std::string_view path, std::string_view other);

/// The folder for temporary files: `output` or its nearest existing parent, whose disk must have
/// room anyway.
[[nodiscard]] Path scratch_for(const Path& output);

}  // namespace tarmill::shardtool::files
