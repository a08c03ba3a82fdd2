#include <algorithm>

#include "common/base/log.h"
#include "common/base/text.h"
#include "common/shards/shard_finder.h"
#include "shardtool/sources/layouts.h"
#include "shardtool/sources/source_builder.h"

namespace tarmill::shardtool::sources {
namespace {

std::string_view first_folder_of(std::string_view folder) {
  return folder.substr(0, folder.find('/'));
}

// The path, with a trailing slash, of the first of `names` that is a top-level folder, and has
// subfolders if `has_classes`. Case is ignored. Empty if there is no such folder.
std::string find_split_folder(const files::FileTree& tree, std::span<const std::string_view> names,
                              bool has_classes) {
  for (const std::string_view name : names) {
    const files::SourceFile* const inside = tree.find([&](const files::SourceFile& file) {
      return file.folder().size() > name.size() + (has_classes ? 1 : 0) &&
             file.path[name.size()] == '/' &&
             lower_case(std::string_view(file.path).substr(0, name.size())) == name;
    });
    if (inside != nullptr) return inside->path.substr(0, name.size() + 1);
  }
  return "";
}

// The folder of each split. Both are empty if the tree is not split.
shards::PerSplit<std::string> find_split_folders(const files::FileTree& tree, bool has_classes) {
  const std::string train = find_split_folder(tree, shards::kTrainNames, has_classes);
  if (train.empty()) return {};
  std::string val = find_split_folder(tree, shards::kValNames, has_classes);
  if (val.empty()) val = find_split_folder(tree, shards::kTestNames, has_classes);
  if (val.empty() && !has_classes) return {};
  return {.train = train, .val = val};
}

bool may_be_list(const files::SourceFile& file) {
  return file.path.ends_with(".csv") || file.path.ends_with(".tsv") ||
         file.path.ends_with(".jsonl");
}

void leave_out_beside_splits(const files::SourceFile& file, bool has_classes,
                             SourceBuilder& builder) {
  if (!file.folder().empty()) {
    builder.leave_out(fmt::format("in {}/: only train/ and one of val/ and test/ are packed{}",
                                  first_folder_of(file.folder()),
                                  has_classes ? ", and each needs a folder for each class" : ""),
                      file.where());
  } else if (files::has_image_extension(file.filename())) {
    builder.leave_out("in no split's folder: move them into one", file.where());
  }
}

Source list_folders(const files::FileTree& tree, bool has_classes, bool takes_sidecars) {
  const auto [train, val] = find_split_folders(tree, has_classes);
  SourceBuilder builder({.layout = fmt::format("{}{}", has_classes ? "class folders" : "images",
                                               train.empty() ? "" : " in splits"),
                         .has_own_splits = !train.empty()},
                        takes_sidecars);
  for (const files::SourceFile& file : tree.files()) {
    const bool is_val = !val.empty() && file.path.starts_with(val);
    const shards::Split split = is_val ? shards::Split::val : shards::Split::train;
    if (may_be_list(file)) {
      builder.leave_out("lists: to pack what one lists, name it as a source", file.where());
    } else if (!is_val && !file.path.starts_with(train)) {
      leave_out_beside_splits(file, has_classes, builder);
    } else if (!has_classes) {
      builder.add(split, file, "");
    } else if (const auto below = file.folder().substr((is_val ? val : train).size());
               !below.empty()) {
      builder.add(split, file, std::string(first_folder_of(below)));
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

bool are_splits(const std::vector<std::string>& classes) {
  return std::ranges::all_of(classes, files::is_split_word) &&
         std::ranges::count(classes, shards::Split::train, shards::split_named_by) > 0;
}

// Takes the folders for classes, unless they plainly are something else.
Source guess_and_list(const files::FileTree& tree, bool takes_sidecars) {
  const auto without_classes = [&](std::string_view reason) {
    log::warning("{}, so no labels are packed. To pack folders as classes, add --classes folders.",
                 reason);
    return list_folders(tree, false, takes_sidecars);
  };
  if (!tree.flat_archive_folder().empty())
    return without_classes("the archive has all its files in one folder");
  if (is_img2dataset_output(tree))
    return without_classes("the numbered folders are taken for img2dataset's");
  Source source = list_folders(tree, true, takes_sidecars);
  if (source.is_empty()) return list_folders(tree, false, takes_sidecars);
  if (!source.has_own_splits && are_splits(source.classes))
    return without_classes("the folders are named for splits");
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
  return options.classes ? list_folders(tree, options.takes_labels(), options.takes_captions)
                         : guess_and_list(tree, options.takes_captions);
}

}  // namespace tarmill::shardtool::sources
