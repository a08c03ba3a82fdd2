#pragma once

#include <vector>

#include "shardtool/files/source_file.h"

namespace tarmill::shardtool::files {

/// A `SourceFile` that reads `file` from the disk, and has `path` as its path in the tree.
[[nodiscard]] SourceFile file_on_disk(std::string file, std::string path);

struct FolderWalk {
  std::vector<SourceFile> files;  // Unsorted, with paths relative to the root.
  std::vector<Path> empty_folders;
};

/// Lists every file below `root`, except junk files and the contents of `output`. Follows symbolic
/// links, except those that form a loop.
[[nodiscard]] FolderWalk walk_folder(const Path& root, const Path& output);

}  // namespace tarmill::shardtool::files
