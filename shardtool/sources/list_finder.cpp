#include "shardtool/sources/list_finder.h"

#include <algorithm>
#include <set>
#include <unordered_set>

#include "common/base/text.h"
#include "common/shards/shard_finder.h"
#include "shardtool/sources/imagenet_labels.h"
#include "shardtool/sources/sidecars.h"

namespace tarmill::shardtool::sources {
namespace {

bool is_table_file(const files::SourceFile& file) {
  const std::string name = lower_case(file.filename());
  return (name.ends_with(".csv") || name.ends_with(".tsv") || name.ends_with(".txt")) &&
         name.find("submission") == std::string::npos;
}

// Whether the tree has two or more folders that could be classes, unlike train/ and test/.
bool has_class_folders(const files::FileTree& tree) {
  std::set<std::string_view> folders;
  for (const files::SourceFile& file : tree.files()) {
    if (!files::has_image_extension(file.filename())) continue;
    const auto parts = split(file.folder(), "/");
    const std::string top = lower_case(parts.front());
    const bool is_wrapper = files::parse_split_name(top) || shards::split_named_by(top) ||
                            top.starts_with("test") || top == "images";
    if (parts.size() > (is_wrapper ? 2 : 1)) folders.insert(parts[is_wrapper ? 1 : 0]);
    if (folders.size() > 1) return true;
  }
  return false;
}

bool is_hugging_face_metadata(const files::SourceFile& file) {
  return file.filename() == "metadata.csv" || file.filename() == "metadata.jsonl";
}

bool has_imagenet_validation(const files::FileTree& tree) {
  return std::ranges::any_of(tree.files(), [](const files::SourceFile& file) {
    return validation_number(file.filename()).has_value();
  });
}

// Drops the `lists` that are sidecars of images, and doubts the other text files. A few namesakes
// are only doubted, since train.txt may be a list that names train.jpg.
void set_sidecars_aside(const files::FileTree& tree, std::vector<PossibleList>& lists) {
  constexpr std::ptrdiff_t kFewNamesakes = 3;
  const auto may_be_sidecar = [](const PossibleList& list) {
    return sidecar_field(list.file->filename()).has_value();
  };
  if (std::ranges::none_of(lists, may_be_sidecar)) return;
  const auto without_extension = [](const files::SourceFile& file) {
    return std::string_view(file.path).substr(0, file.folder().size() + file.stem().size());
  };
  std::unordered_set<std::string_view> images;
  for (const files::SourceFile& file : tree.files()) {
    if (files::has_image_extension(file.filename()))
      images.insert({file.path, without_extension(file)});
  }
  const auto is_namesake = [&](const PossibleList& list) {
    return may_be_sidecar(list) && images.contains(without_extension(*list.file));
  };
  const std::ptrdiff_t namesakes = std::ranges::count_if(lists, is_namesake);
  if (namesakes > kFewNamesakes) std::erase_if(lists, is_namesake);
  for (PossibleList& list : lists) {
    if (namesakes > 0 && may_be_sidecar(list)) list.evidence = ListEvidence::among_captions;
  }
}

}  // namespace

std::vector<PossibleList> find_lists(const files::FileTree& tree) {
  std::vector<PossibleList> lists;
  for (const files::SourceFile& file : tree.named_files()) {
    if (is_imagenet_table(file.filename()) || files::has_image_extension(file.filename()) ||
        (file.filename() == "val.txt" && has_imagenet_validation(tree))) {
      continue;
    }
    lists.push_back({.file = &file, .evidence = ListEvidence::named});
  }
  if (tree.named_files().empty() && !has_class_folders(tree) && !has_imagenet_validation(tree)) {
    for (const files::SourceFile& file : tree.files()) {
      if (file.folder().empty() && is_table_file(file)) lists.push_back({.file = &file});
    }
  }
  set_sidecars_aside(tree, lists);
  return lists;
}

std::vector<PossibleList> find_further_lists(const files::FileTree& tree,
                                             const SourceOptions& options) {
  if (options.classes == ClassMode::folders || options.classes == ClassMode::leaves ||
      !tree.named_files().empty() || has_imagenet_validation(tree)) {
    return {};
  }
  const bool has_folders = has_class_folders(tree);
  const std::string_view top = tree.flat_archive_folder();
  const auto is_in_place = [&](const files::SourceFile& file) {
    if (file.folder().empty()) return is_json_lines(file.filename());
    return (is_json_lines(file.filename()) || is_table_file(file)) &&
           (file.folder() == top || (std::ranges::count(file.folder(), '/') == 1 &&
                                     files::parse_split_name(file.folder())));
  };
  std::vector<PossibleList> lists;
  for (const files::SourceFile& file : tree.files()) {
    const bool follows_its_csv = !lists.empty() && is_hugging_face_metadata(*lists.back().file) &&
                                 lists.back().file->folder() == file.folder();
    if (is_hugging_face_metadata(file) ? follows_its_csv : has_folders || !is_in_place(file))
      continue;
    const bool is_rivalled = has_folders && options.takes_labels();
    lists.push_back({&file, is_rivalled ? ListEvidence::among_classes : ListEvidence::found});
  }
  set_sidecars_aside(tree, lists);
  return lists;
}

}  // namespace tarmill::shardtool::sources
