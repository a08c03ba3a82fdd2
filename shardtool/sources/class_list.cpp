#include "shardtool/sources/class_list.h"

#include "common/base/text.h"
#include "common/shards/manifest.h"
#include "common/storage/location.h"
#include "shardtool/files/disk.h"
#include "shardtool/files/table.h"
#include "shardtool/files/text_file.h"
#include "shardtool/files/unicode.h"
#include "shardtool/sources/imagenet_labels.h"
#include "shardtool/sources/list_columns.h"

namespace tarmill::shardtool::sources {
namespace {

std::vector<std::string> read_class_file(const Path& path) {
  std::vector<std::string> names;
  for (const std::string& line : files::read_lines(files::file_on_disk(path, path.filename()))) {
    // ImageNet's own lists follow each wnid with its words, and spreadsheets quote some names.
    const std::string first_word = line.substr(0, line.find_first_of(" \t,"));
    const std::vector<files::Row> cell = files::split_table(line, '\n');
    if (!cell.empty()) names.push_back(is_wnid(first_word) ? first_word : cell[0].cells[0]);
  }
  if (!names.empty() && is_label_heading(names.front())) {
    throw DataError(
        "{}: starts with '{}', which may be a header, and would shift every label. Remove that "
        "line, or give the class another name.",
        path.string(), names.front());
  }
  return names;
}

}  // namespace

ClassList::ClassList(Path path) : path_(std::move(path)) {
  if (is_folder(path_) || path_.filename() == shards::kManifestName) {
    const Path folder = is_folder(path_) ? path_ : std::filesystem::absolute(path_).parent_path();
    if (auto manifest = shards::read_manifest(storage::name_for_path(folder)))
      names_ = std::move(manifest->classes);
  } else {
    names_ = read_class_file(path_);
  }
  if (names_.empty()) {
    throw DataError(
        "{}: gives no classes. Name a file with a class on each line, or a packed dataset.",
        path_.string());
  }
  for (const std::string& name : names_) labels_.emplace(files::composed(name), labels_.size());
}

std::optional<std::size_t> ClassList::find(const std::string& name) const {
  const auto [first, end] = labels_.equal_range(files::composed(name));
  if (first == end) return std::nullopt;
  if (const auto second = std::next(first); second != end) {
    throw DataError("{}: gives '{}' both the label {} and {}. Rename one.", path_.string(), name,
                    first->second, second->second);
  }
  return first->second;
}

std::size_t ClassList::label_of(const std::string& name) const {
  if (const auto label = find(name)) return *label;
  throw DataError("{}: has no class '{}' among its {}. Add it there, or take its images out.",
                  path_.string(), name, names_.size());
}

}  // namespace tarmill::shardtool::sources
