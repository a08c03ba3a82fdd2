#include <algorithm>
#include <map>
#include <set>
#include <unordered_set>

#include "common/base/log.h"
#include "common/base/parallel.h"
#include "common/base/text.h"
#include "shardtool/files/text_file.h"
#include "shardtool/sources/label_lists.h"
#include "shardtool/sources/layouts.h"
#include "shardtool/sources/list_finder.h"
#include "shardtool/sources/listed_rows.h"
#include "shardtool/sources/sidecars.h"
#include "shardtool/sources/source_builder.h"
#include "shardtool/sources/splits.h"

namespace tarmill::shardtool::sources {
namespace {

/// The rows of all of a source's lists.
struct ReadLists {
  std::vector<ListedRow> rows;
  std::set<std::string> lists;    // The locations of the files that proved to be lists.
  std::set<std::string> columns;  // The `ImageList::columns` that have been logged.
  bool has_labels = false;
  bool may_be_other_kind = true;
  WarningCounts warnings;
};

// The split that a cell or a list's name stands for, whatever other words it has.
std::optional<files::SplitKind> split_meant_by(std::string_view name) {
  if (const auto parsed = files::parse_split_name(name)) return parsed->kind;
  const std::string word = lower_case(name);
  // An `is_valid` column holds true or false.
  if (word == "true") return files::SplitKind::val;
  if (word == "false") return files::SplitKind::train;
  return word.find("test") == std::string::npos ? std::nullopt
                                                : std::optional(files::SplitKind::test);
}

// The name of the list or of its folder, as in val.csv or val/metadata.csv. Empty if neither is a
// split's. A folder that holds all the `lists` parts nothing.
std::string split_of_list(const files::SourceFile& list, std::span<const PossibleList> lists,
                          const SourceOptions& options) {
  std::string stem(list.stem());
  const bool is_given =
      options.splits && (options.splits->train == stem || options.splits->val == stem);
  if (is_given || split_meant_by(stem)) return stem;
  const std::string folder = split_folder_around(list);
  const auto is_elsewhere = [&](const auto& other) {
    return split_folder_around(*other.file) != folder;
  };
  return !folder.empty() && std::ranges::any_of(lists, is_elsewhere) ? folder : "";
}

void read_list(const files::FileTree& tree, const PossibleList& possible,
               std::span<const PossibleList> lists, const SourceOptions& options, ReadLists& all) {
  const files::SourceFile& file = *possible.file;
  if (possible.evidence == ListEvidence::among_captions && !files::has_several_lines(file)) return;
  const ImageFinder finder(tree, file);
  auto list = read_image_list(file, finder, possible.evidence, options, all.warnings);
  if (!list && possible.evidence != ListEvidence::named) return;
  if (!list) {
    throw DataError(
        "{}: no row has the path of an image that exists. Paths start from the list's folder; if "
        "the images are elsewhere, name their folder as one more source.",
        file.where());
  }
  if (all.columns.insert(list->columns).second) log::info("{}: {}", file.where(), list->columns);
  all.lists.insert(file.where());
  all.has_labels = all.has_labels || list->has_labels;
  all.may_be_other_kind = all.may_be_other_kind && list->may_be_other_kind;

  const std::string own_split = split_of_list(file, lists, options);
  const std::size_t first = all.rows.size();
  all.rows.resize(first + list->images.size());
  for_each_in_parallel(list->images.size(), file_threads(), [&](std::size_t i) {
    ListedImage& image = list->images[i];
    auto found =
        finder.find(image.name, split_meant_by(image.split.empty() ? own_split : image.split));
    if (image.split.empty() && lists.size() > 1) image.split = own_split;
    all.rows[first + i] = {std::move(image), std::move(found), &file};
  });
}

ReadLists read_lists(const files::FileTree& tree, const std::vector<PossibleList>& lists,
                     const SourceOptions& options) {
  ReadLists all;
  for (const PossibleList& list : lists) read_list(tree, list, lists, options, all);
  return all;
}

// If no row has a split, the images' top folders may be splits, as in train/1.jpg and test/2.jpg.
void take_splits_from_folders(std::vector<ListedRow>& rows, const SourceOptions& options) {
  const auto folder_of = [](const ListedRow& row) {
    const std::string_view folder = row.file ? row.file->folder() : "";
    return std::string(folder.substr(0, folder.find('/')));
  };
  NameSet folders;
  for (const ListedRow& row : rows) {
    if (!row.split.empty()) return;
    folders.insert(folder_of(row));
  }
  const auto [train, val] = choose_splits(folders, options);
  const auto is_split = [](const std::string& name) { return split_meant_by(name).has_value(); };
  if (train.empty() || val.empty() || !(options.splits || std::ranges::all_of(folders, is_split)))
    return;
  for (ListedRow& row : rows) row.split = folder_of(row);
}

// Returns the rows' words for each split. A row with no word is for training.
shards::PerSplit<NameSet> splits_of(std::vector<ListedRow>& rows, const SourceOptions& options) {
  take_splits_from_folders(rows, options);
  NameSet words;
  for (const ListedRow& row : rows) words.insert(row.split);
  if (options.splits) {
    if (options.splits->train.empty()) return {.train = words};
    auto chosen = choose_splits(words, options);
    if (chosen.train.empty() || chosen.val.empty() != options.splits->val.empty()) {
      throw UsageError(
          "--splits: no row of {} is in such a split. --split-column names their column.",
          rows.front().list->where());
    }
    if (chosen.train.contains(kTheRest)) chosen.train = words;
    return chosen;
  }
  std::map<std::optional<files::SplitKind>, NameSet> by_kind{{files::SplitKind::train, {""}}};
  for (const std::string& word : words) by_kind[split_meant_by(word)].insert(word);
  const bool has_val = by_kind.contains(files::SplitKind::val);
  return {.train = by_kind[files::SplitKind::train],
          .val = by_kind[has_val ? files::SplitKind::val : files::SplitKind::test]};
}

// Passes the builder those files of the tree that no row names: sidecars, and images left out.
void add_unlisted_files(const files::FileTree& tree, const ReadLists& all, bool takes_sidecars,
                        SourceBuilder& builder) {
  if (tree.files().size() == all.lists.size()) return;
  std::unordered_set<std::string_view> listed;
  for (const ListedRow& row : all.rows) {
    if (row.file) listed.insert(row.file->origin);
  }
  for (const files::SourceFile& file : tree.files()) {
    if (listed.contains(file.origin)) continue;
    if (files::has_image_extension(file.filename())) {
      builder.leave_out("images that no list names", file.where());
    } else if (takes_sidecars && sidecar_field(file.filename()) &&
               !all.lists.contains(file.where())) {
      builder.add_sidecar(file);
    }
  }
}

// Why a row is not packed, worded for a warning. Empty if it is.
std::string why_left_out(const ListedRow& row, bool has_labels,
                         const shards::PerSplit<NameSet>& splits) {
  if (!row.file) return "listed but not found: check their paths";
  if (has_labels && row.label.empty()) return "they have no label";
  if (splits.train.contains(row.split) || splits.val.contains(row.split)) return "";
  return fmt::format("the split '{}': --splits TRAIN,VAL chooses others", row.split);
}

}  // namespace

std::optional<Source> list_image_lists(const files::FileTree& tree, const SourceOptions& options) {
  ReadLists all = read_lists(tree, find_lists(tree), options);
  if (all.rows.empty()) all = read_lists(tree, find_further_lists(tree, options), options);
  std::vector<ListedRow>& rows = all.rows;
  if (rows.empty()) return std::nullopt;

  const bool has_lists = all.has_labels && !options.label_separator.empty();
  const bool has_labels = all.may_be_other_kind && !has_lists
                              ? weigh_only_column(rows, all.has_labels)
                              : all.has_labels;
  const shards::PerSplit<NameSet> splits = splits_of(rows, options);
  Source start{.layout = has_labels ? "a list of images and labels" : "a list of images",
               .has_own_splits = !splits.val.empty(),
               .warnings = std::move(all.warnings)};
  if (has_lists) {
    for (ListedRow& row : rows) row.label = row.label.empty() ? kNoLabels : row.label;
  } else {
    start.classes = normalise_labels(rows, start.doubts);
  }
  if (!start.classes.empty()) start.class_kind = ClassKind::numbers;
  SourceBuilder builder(std::move(start), options.takes_captions);
  add_unlisted_files(tree, all, options.takes_captions, builder);
  for (ListedRow& row : rows) {
    if (const std::string reason = why_left_out(row, has_labels, splits); !reason.empty()) {
      builder.leave_out(reason, fmt::format("'{}' in {}", row.name, row.where()));
      row.file.reset();
    }
  }
  note_repeated_images(rows, builder.source().warnings);
  for (ListedRow& row : std::exchange(rows, {})) {
    if (!row.file) continue;
    // The order of samples follows the listed names, and not where they were found.
    builder.add(splits.val.contains(row.split) ? shards::Split::val : shards::Split::train,
                *std::move(row.file), std::move(row.label), std::move(row.caption),
                listed_path(row.name));
  }
  Source source = std::move(builder).finish();
  doubt_similar_names(source.classes, source.doubts);
  doubt_lists_as_names(source);
  return source;
}

}  // namespace tarmill::shardtool::sources
