#include <algorithm>
#include <utility>

#include "common/base/log.h"
#include "common/base/text.h"
#include "shardtool/files/split_name.h"
#include "shardtool/sources/layouts.h"
#include "shardtool/sources/source_builder.h"
#include "shardtool/sources/splits.h"

namespace tarmill::shardtool::sources {
namespace {

std::string_view first_folder_of(std::string_view folder) {
  return folder.substr(0, folder.find('/'));
}

bool may_be_list(const files::SourceFile& file) {
  return file.path.ends_with(".csv") || file.path.ends_with(".tsv") ||
         file.path.ends_with(".jsonl");
}

void leave_out_beside_splits(const files::SourceFile& file, bool has_classes,
                             SourceBuilder& builder) {
  if (!file.folder().empty()) {
    builder.leave_out(
        fmt::format("in {}/: only a training and a validation folder are packed{}; --splits "
                    "TRAIN,VAL chooses them",
                    first_folder_of(file.folder()),
                    has_classes ? ", and each needs a folder for each class" : ""),
        file.where());
  } else if (files::has_image_extension(file.filename())) {
    builder.leave_out("in no split's folder: move them into one", file.where());
  }
}

Source list_folders(const files::FileTree& tree, const SourceOptions& options, bool has_classes) {
  const SplitFolders splits(tree, options, has_classes);
  SourceBuilder builder(
      {.layout = fmt::format("{}{}", has_classes ? "class folders" : "images",
                             splits.empty() ? "" : " in splits (" + splits.description() + ")"),
       .class_kind = ClassKind::folders,
       .has_own_splits = !splits.empty()},
      options.takes_captions);
  std::optional<std::string_view> folder;
  SplitFolders::Place place;
  for (const files::SourceFile& file : tree.files()) {
    if (std::exchange(folder, file.folder()) != file.folder())
      place = splits.place_of(file.folder());
    if (may_be_list(file)) {
      builder.leave_out(
          "lists: to pack what one lists, name it as a source, with --label-column if it has "
          "labels",
          file.where());
    } else if (!place.split) {
      leave_out_beside_splits(file, has_classes, builder);
    } else if (!has_classes || !place.class_path.empty()) {
      builder.add(*place.split, file, has_classes ? place.class_path : "");
    } else {
      builder.leave_out("not in a class folder: move images into one, or add --classes none",
                        file.where());
    }
  }
  return std::move(builder).finish();
}

// img2dataset writes numbered folders, and a file NUMBER_stats.json beside each finished one.
bool is_img2dataset_output(const files::FileTree& tree) {
  const auto is_in_numbered_folder = [](const files::SourceFile& file) {
    const std::string_view folder = first_folder_of(file.folder());
    return folder == "_tmp" || folder.find_first_not_of("0123456789") == std::string_view::npos;
  };
  const auto has_stats = [&](const files::SourceFile& file) {
    return tree.at(fmt::format("{}_stats.json", first_folder_of(file.folder()))) != nullptr;
  };
  const auto first =
      std::ranges::find_if(tree.files(), [](const auto& file) { return !file.folder().empty(); });
  return first != tree.files().end() && has_stats(*first) &&
         std::ranges::all_of(tree.files(), is_in_numbered_folder);
}

// Whether the folders that were taken for classes are all named for splits.
bool are_splits(const Source& source, const SourceOptions& options) {
  NameSet names;
  for (const std::string& path : source.classes) names.emplace(first_folder_of(path));
  const auto is_split_name = [](const std::string& name) {
    return files::parse_split_name(name).has_value();
  };
  return std::ranges::all_of(names, is_split_name) && !choose_splits(names, options).train.empty();
}

// A class may well be called `train`, but hardly `val` or `test_set`.
void doubt_classes_named_for_splits(Source& source) {
  const auto is_doubtful = [](const std::string& path) {
    const std::string_view name = first_folder_of(path);
    const auto kind = files::plain_split(name);
    return kind && (kind != files::SplitKind::train || lower_case(name) != "train");
  };
  if (const auto path = std::ranges::find_if(source.classes, is_doubtful);
      path != source.classes.end()) {
    source.doubts.push_back(fmt::format(
        "the folder {0}/ is taken for a class. If it is a split, add --splits TRAIN,VAL, as in "
        "--splits .,{0}. --classes folders confirms it as it is.",
        first_folder_of(*path)));
  }
}

// Takes the folders for classes, unless they plainly are something else.
Source guess_and_list(const files::FileTree& tree, const SourceOptions& options) {
  const auto without_classes = [&](std::string_view reason) {
    log::warning("{}, so no labels are packed. To pack folders as classes, add --classes folders.",
                 reason);
    return list_folders(tree, options, false);
  };
  if (!tree.flat_archive_folder().empty())
    return without_classes("the archive has all its files in one folder");
  if (is_img2dataset_output(tree))
    return without_classes("the numbered folders are taken for img2dataset's");
  Source source = list_folders(tree, options, true);
  if (source.is_empty()) return list_folders(tree, options, false);
  if (are_splits(source, options)) return without_classes("the folders are named for splits");
  doubt_classes_named_for_splits(source);
  if (std::ranges::any_of(source.samples.train, [](const SourceSample& sample) {
        return !sample.annotations.all().empty();
      })) {
    log::warning(
        "the folders are taken for classes, and the .txt and .json files are packed too. For only "
        "one of these, add --classes none or --captions none.");
  }
  return source;
}

}  // namespace

Source list_image_folders(const files::FileTree& tree, const SourceOptions& options) {
  for (const Path& folder : tree.empty_folders()) log::warning("{} is empty.", folder.string());
  return options.classes ? list_folders(tree, options, options.takes_labels())
                         : guess_and_list(tree, options);
}

}  // namespace tarmill::shardtool::sources
