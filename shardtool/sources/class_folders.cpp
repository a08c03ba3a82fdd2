#include "shardtool/sources/class_folders.h"

#include <algorithm>
#include <optional>
#include <set>

#include "common/base/log.h"
#include "common/base/parallel.h"
#include "common/base/progress_bar.h"
#include "common/base/text.h"
#include "shardtool/sources/picture_file.h"

namespace tarmill {
namespace {

/// Lists folders as a person sees them: without hidden files, the litter of file managers, or the
/// output of this very command.
class Walker {
 public:
  explicit Walker(Path output) : output_(std::move(output)) {}

  [[nodiscard]] std::vector<Path> entries(const Path& folder) const {
    auto paths = list_folder(folder);
    std::erase_if(paths, [&](const Path& path) {
      const std::string name = lower_case(path.filename().native());
      return name.starts_with('.') || name == "__macosx" || name == "@eadir" ||
             name == "thumbs.db" || name == "desktop.ini" || is_output(path);
    });
    return paths;
  }

  /// Every file below `folder`, sorted, following links but not round a loop.
  void collect(const Path& folder, std::vector<Path>& files, std::set<Path> above = {}) const {
    if (!above.insert(std::filesystem::canonical(folder)).second) return;
    for (Path& path : entries(folder)) {
      if (is_folder(path)) {
        collect(path, files, above);
      } else {
        files.push_back(std::move(path));
      }
    }
  }

  [[nodiscard]] std::optional<Path> subfolder(const Path& root,
                                              std::initializer_list<std::string_view> names) const {
    const auto paths = entries(root);
    for (const std::string_view name : names) {
      for (const Path& path : paths) {
        if (lower_case(path.filename().native()) == name && has_subfolders(path)) return path;
      }
    }
    return std::nullopt;
  }

 private:
  [[nodiscard]] bool is_output(const Path& path) const {
    std::error_code absent;
    return path.filename() == output_.filename() && equivalent(path, output_, absent);
  }

  [[nodiscard]] bool has_subfolders(const Path& path) const {
    return is_folder(path) && std::ranges::any_of(entries(path), is_folder);
  }

  Path output_;
};

struct ClassFile {
  Split split;
  std::string class_name;
  Path path;
  PictureFile picture;
};

PerSplit<std::optional<Path>> find_splits(const Path& root, const Walker& walker) {
  const auto train = walker.subfolder(root, {"train", "training"});
  if (!train) return {.train = root};
  const auto val = walker.subfolder(root, {"val", "valid", "validation", "test", "testing"});
  for (const Path& other : walker.entries(root)) {
    if (is_folder(other) && other != train && other != val) {
      log::warning(
          "{} is left out: only train/ and one of val/ and test/ are packed, and each "
          "needs a folder for each class.",
          other.string());
    }
  }
  return {.train = train, .val = val};
}

void add_files(Split split, const Path& folder, const Walker& walker, std::vector<ClassFile>& files,
               Source& source) {
  const auto entries = walker.entries(folder);
  std::vector<std::vector<Path>> found(entries.size());
  for_each_in_parallel(entries.size(), file_threads(), [&](std::size_t i) {
    if (is_folder(entries[i])) walker.collect(entries[i], found[i]);
  });
  for (std::size_t i = 0; i < entries.size(); ++i) {
    if (!is_folder(entries[i])) {
      source.pass_over(entries[i], "not in a class folder: move pictures into one");
    } else if (found[i].empty()) {
      log::warning("{} is empty.", entries[i].string());
    }
    for (Path& path : found[i]) {
      files.push_back(
          {.split = split, .class_name = entries[i].filename(), .path = std::move(path)});
    }
  }
}

}  // namespace

bool is_class_folders(const std::vector<Path>& paths) {
  return paths.size() == 1 && is_folder(paths.front());
}

Source list_class_folders(const std::vector<Path>& paths, const Path& output) {
  const Walker walker(std::filesystem::weakly_canonical(output));
  const auto folders = find_splits(paths.front(), walker);
  Source source{.has_own_splits = folders.train != paths.front()};
  source.layout = source.has_own_splits ? "class folders in splits" : "class folders";

  std::vector<ClassFile> files;
  for (const Split split : kSplits) {
    if (const auto& folder = folders[split]) add_files(split, *folder, walker, files, source);
  }
  ProgressBar bar("listing", files.size());
  for_each_in_parallel(files.size(), file_threads(), [&](std::size_t i) {
    files[i].picture = inspect_picture(files[i].path);
    bar.advance();
  });

  // A folder with no picture, such as one of annotations, is no class.
  std::set<std::string> classes;
  for (const ClassFile& file : files) {
    if (file.picture.problem.empty()) classes.insert(file.class_name);
  }
  source.classes.assign(classes.begin(), classes.end());
  for (const ClassFile& file : files) {
    if (!file.picture.problem.empty()) {
      source.pass_over(file.path, file.picture.problem);
      continue;
    }
    auto& samples = source.samples[file.split];
    const auto place = std::ranges::lower_bound(source.classes, file.class_name);
    samples.push_back({.position = std::ssize(samples),
                       .name = file.path.stem(),
                       .label = static_cast<std::uint32_t>(place - source.classes.begin()),
                       .field = file.picture.field,
                       .size = file.picture.size,
                       .read = [path = file.path.string()] { return read_picture(path); }});
  }
  return source;
}

}  // namespace tarmill
