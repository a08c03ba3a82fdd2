#include "shardtool/files/disk.h"

#include <algorithm>

#include "common/base/parallel.h"
#include "common/storage/location.h"

namespace tarmill::shardtool::files {
namespace {

class DiskContainer final : public Container {
 public:
  [[nodiscard]] std::optional<FileProbe> probe(const SourceFile& file) const override {
    struct stat status{};
    if (stat(file.origin.c_str(), &status) != 0 || !S_ISREG(status.st_mode)) return std::nullopt;
    FileProbe probed{.size = FileStatus::of(status).size};
    (void)File::for_reading(file.origin).read_up_to(0, probed.bytes);
    return probed;
  }

  [[nodiscard]] Bytes read(const SourceFile& file, std::uint64_t limit) const override {
    return File::for_reading(file.origin).read_all(limit);
  }

  [[nodiscard]] std::shared_ptr<const storage::Object> open(const SourceFile& file) const override {
    return storage::open_object(storage::name_for_path(file.origin));
  }

  [[nodiscard]] std::string describe(const SourceFile& file) const override { return file.origin; }
};

using FolderId = std::pair<dev_t, ino_t>;

std::optional<FolderId> id_of(const Path& folder) {
  struct stat status{};
  if (stat(folder.c_str(), &status) != 0) return std::nullopt;
  return FolderId(status.st_dev, status.st_ino);
}

/// One folder of a breadth-first walk. `list` fills in the last three members.
struct FolderVisit {
  Path folder;
  std::string path;                // Relative to the root, with a trailing slash.
  std::vector<FolderId> excluded;  // The output folder, and this folder's ancestors.

  std::vector<std::string> filenames;
  std::vector<FolderVisit> subfolders;
  bool is_empty = false;

  void list() {
    const auto id = id_of(folder);
    if (id && std::ranges::find(excluded, *id) != excluded.end()) return;
    excluded.push_back(id.value_or(FolderId()));
    std::error_code error;
    for (std::filesystem::directory_iterator entry(folder, error), end; !error && entry != end;
         entry.increment(error)) {
      const std::string name = entry->path().filename();
      std::error_code broken;
      if (is_junk_file(name)) continue;
      if (entry->is_directory(broken)) {
        subfolders.push_back(
            {.folder = entry->path(), .path = path + name + "/", .excluded = excluded});
      } else {
        filenames.push_back(name);
      }
    }
    if (error) throw_io_error(folder, "list the folder", error.value());
    // In the usual layouts, this leaves the whole tree sorted.
    std::ranges::sort(filenames);
    std::ranges::sort(subfolders, {}, &FolderVisit::path);
    is_empty = filenames.empty() && subfolders.empty();
  }
};

}  // namespace

SourceFile file_on_disk(std::string file, std::string path) {
  static const auto disk = std::make_shared<const DiskContainer>();
  return {.path = std::move(path), .origin = std::move(file), .container = disk};
}

FolderWalk walk_folder(const Path& root, const Path& output) {
  FolderWalk walk;
  std::vector<FolderVisit> level{{.folder = root}};
  if (const auto id = id_of(output); id && id != id_of(root)) level[0].excluded.push_back(*id);
  while (!level.empty()) {
    for_each_in_parallel(level.size(), file_threads(), [&](std::size_t i) { level[i].list(); });
    for (FolderVisit& visit : std::exchange(level, {})) {
      if (visit.is_empty) walk.empty_folders.push_back(visit.folder);
      const std::string folder = visit.folder / "";
      for (const std::string& name : visit.filenames)
        walk.files.push_back(file_on_disk(folder + name, visit.path + name));
      std::ranges::move(visit.subfolders, std::back_inserter(level));
    }
  }
  std::ranges::sort(walk.empty_folders);
  return walk;
}

}  // namespace tarmill::shardtool::files
