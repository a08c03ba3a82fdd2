#include "shardtool/files/file_tree.h"

#include <algorithm>

#include "common/base/parallel.h"
#include "common/base/progress_bar.h"
#include "common/base/text.h"
#include "common/shards/shard_finder.h"
#include "common/shards/split.h"
#include "shardtool/files/archives.h"
#include "shardtool/files/disk.h"
#include "shardtool/files/split_name.h"
#include "shardtool/files/unicode.h"

namespace tarmill::shardtool::files {
namespace {

auto depth_of(const SourceFile& file) { return std::ranges::count(file.path, '/'); }

// An archive usually wraps its contents in one folder. Removes such folders from the paths, but
// keeps one that is named for a split, and the last level of folders, which may be the classes.
void remove_wrapping_folders(std::vector<SourceFile>& files) {
  while (std::ranges::any_of(files, [](const SourceFile& file) { return depth_of(file) > 1; })) {
    const std::string top = files.front().path.substr(0, files.front().path.find('/'));
    const auto is_inside = [&](const SourceFile& file) { return file.path.starts_with(top + "/"); };
    if (plain_split(top) || !std::ranges::all_of(files, is_inside)) return;
    for (SourceFile& file : files) file.path.erase(0, top.size() + 1);
  }
}

std::string name_of_source(const Path& source) {
  const Path absolute = std::filesystem::absolute(source).lexically_normal();
  return (absolute.has_filename() ? absolute : absolute.parent_path()).filename();
}

// Whether a source is named for the test set, as `test_set` is, and `seg_test` beside `seg_train`.
bool is_test_source(std::string_view stem, const std::vector<Path>& sources) {
  const auto parsed = parse_split_name(stem);
  if (!parsed || parsed->kind != SplitKind::test) return false;
  return parsed->qualifier.empty() || std::ranges::any_of(sources, [](const Path& source) {
           return shards::split_named_by(name_of_source(source)) == shards::Split::train;
         });
}

// The folder of the tree that gets the `files` of the source called `name`. Empty for the top.
std::string folder_for(const std::string& name, const std::vector<SourceFile>& files,
                       const std::vector<Path>& sources) {
  const bool is_one_of_several = sources.size() > 1;
  const bool is_flat =
      std::ranges::all_of(files, [](const auto& file) { return depth_of(file) == 0; });
  const std::string stem(without_archive_extension(name));
  if (is_flat) return is_one_of_several || stem != name ? stem + "/" : "";
  if (!is_one_of_several || std::ranges::any_of(files, [](const SourceFile& file) {
        return depth_of(file) > 0 && plain_split(file.path.substr(0, file.path.find('/')));
      })) {
    return "";
  }
  if (const auto split = shards::split_named_by(stem)) return std::string(name_of(*split)) + "/";
  if (is_test_source(stem, sources)) return "test/";
  return plain_split(stem) ? stem + "/" : "";
}

}  // namespace

bool comes_before(std::string_view path, std::string_view other) {
  const auto [here, there] = std::ranges::mismatch(path, other);
  if (here == path.end() || there == other.end()) return there != other.end();
  const auto rank = [](char c) { return c == '/' ? 0 : static_cast<unsigned char>(c); };
  return rank(*here) < rank(*there);
}

Path scratch_for(const Path& output) {
  Path folder = std::filesystem::absolute(output);
  while (!is_folder(folder)) folder = folder.parent_path();
  return folder;
}

FileTree::FileTree(const std::vector<Path>& sources, const Path& output)
    : name_(sources.front()), scratch_(scratch_for(output)) {
  for (const Path& source : sources) {
    if (!path_exists(source)) throw_io_error(source, "open", ENOENT);
  }
  for (const Path& source : sources) add_source(source, output, sources);
  sort();
}

void FileTree::add_source(const Path& source, const Path& output, const std::vector<Path>& all) {
  const std::string name = name_of_source(source);
  std::vector<SourceFile> found;
  if (is_folder(source)) {
    FolderWalk walk = walk_folder(source, output);
    found = std::move(walk.files);
    empty_folders_.insert(empty_folders_.end(), walk.empty_folders.begin(),
                          walk.empty_folders.end());
  } else if (is_archive(name)) {
    found = list_archive(file_on_disk(source, name), scratch_);
    remove_wrapping_folders(found);
  } else {
    files_.push_back(named_files_.emplace_back(file_on_disk(source, name)));
    return;
  }
  const std::string folder = folder_for(name, found, all);
  for (SourceFile& file : found) {
    file.path.insert(0, folder);
    files_.push_back(std::move(file));
  }
}

void FileTree::sort() {
  if (!std::ranges::is_sorted(files_, comes_before, &SourceFile::path))
    std::ranges::stable_sort(files_, comes_before, &SourceFile::path);
  by_composed_path_.clear();
  for (const SourceFile& file : files_) {
    if (std::string path = composed(file.path); path != file.path)
      by_composed_path_.emplace(std::move(path), &file);
  }
}

std::string_view FileTree::flat_archive_folder() const {
  if (files_.empty() || !is_archive(name_) || is_folder(name_)) return "";
  const std::string_view folder = files_.front().folder();
  const auto is_inside = [&](const SourceFile& file) { return file.folder() == folder; };
  return std::ranges::all_of(files_, is_inside) ? folder : "";
}

const SourceFile* FileTree::at(std::string_view path) const {
  const auto found =
      std::ranges::lower_bound(files_, path, comes_before,
                               [](const SourceFile& file) { return std::string_view(file.path); });
  return found != files_.end() && found->path == path ? &*found : nullptr;
}

const SourceFile* FileTree::at_in_any_form(std::string_view path) const {
  if (const SourceFile* const file = at(path)) return file;
  const std::string normal = composed(path);
  const auto found = by_composed_path_.find(normal);
  if (found != by_composed_path_.end()) return found->second;
  return normal == path ? nullptr : at(normal);
}

const SourceFile* FileTree::find(const std::function<bool(const SourceFile&)>& matches) const {
  const SourceFile* best = nullptr;
  for (const SourceFile& file : files_) {
    if (matches(file) && (best == nullptr || depth_of(file) < depth_of(*best))) best = &file;
  }
  return best;
}

const SourceFile* FileTree::find(std::string_view suffix) const {
  return find([&](const SourceFile& file) {
    return file.path.ends_with(suffix) && (file.path.size() == suffix.size() ||
                                           file.path[file.path.size() - suffix.size() - 1] == '/');
  });
}

const SourceFile* FileTree::find_or_unpack(std::string_view suffix, std::string_view archive) {
  if (find(suffix) == nullptr) {
    unpack([&](const SourceFile& file) { return file.path == archive; });
  }
  return find(suffix);
}

void FileTree::unpack(const std::function<bool(const SourceFile&)>& matches) {
  const auto stays = [&](const SourceFile& file) {
    return !matches(file) || !is_archive(file.filename());
  };
  if (std::ranges::all_of(files_, stays)) return;
  const auto archives = std::ranges::stable_partition(files_, stays);
  std::vector<std::vector<SourceFile>> contents(archives.size());
  ProgressBar bar("listing", archives.size());
  for_each_in_parallel(contents.size(), file_threads(), [&](std::size_t i) {
    const SourceFile& archive = archives[static_cast<std::ptrdiff_t>(i)];
    contents[i] = list_archive(archive, scratch_);
    const std::string folder = std::string(without_archive_extension(archive.path)) + "/";
    for (SourceFile& file : contents[i]) file.path.insert(0, folder);
    bar.advance();
  });
  files_.erase(archives.begin(), archives.end());

  // A copy that the user unpacked may be truncated, so the archive's copy replaces it.
  const auto existing_at = [&](const std::string& path) {
    const SourceFile* const found = at(path);
    return found == nullptr ? nullptr : &files_[static_cast<std::size_t>(found - files_.data())];
  };
  std::vector<SourceFile> added;
  for (auto& files : contents) {
    for (SourceFile& file : files) {
      if (SourceFile* const existing = existing_at(file.path)) {
        *existing = std::move(file);
      } else {
        added.push_back(std::move(file));
      }
    }
    files = {};
  }
  std::ranges::move(added, std::back_inserter(files_));
  sort();
}

}  // namespace tarmill::shardtool::files
