#include <algorithm>
#include <array>
#include <cmath>
#include <map>
#include <set>
#include <unordered_set>

#include "common/base/log.h"
#include "common/base/parallel.h"
#include "common/base/text.h"
#include "common/shards/shard_finder.h"
#include "shardtool/files/text_file.h"
#include "shardtool/sources/layouts.h"
#include "shardtool/sources/list_finder.h"
#include "shardtool/sources/sidecars.h"
#include "shardtool/sources/source_builder.h"

namespace tarmill::shardtool::sources {
namespace {

// Larger numbers are more likely to be codes than class indices.
constexpr double kMaxListedLabel = 99'999;

struct ResolvedImage {
  ListedImage listed;
  std::optional<files::SourceFile> file;  // Empty if the image was not found.
  std::string list;                       // The list's location, for messages.
};

/// The rows of all of a source's lists.
struct ListedRows {
  std::vector<ResolvedImage> images;
  std::set<std::string> lists;  // The locations of the files that proved to be lists.
  bool has_labels = false;
};

// Normalises a split's name to `train`, `val` or `test`. Any other name is returned unchanged.
std::string normalised_split(const std::string& name) {
  if (const auto split = shards::split_named_by(name)) return std::string(name_of(*split));
  // An `is_valid` column holds true or false.
  if (name == "true" || name == "false") return name == "true" ? "val" : "train";
  return name.find("test") != std::string::npos ? "test" : name;
}

// The split that a list's name or folder gives, as in val.csv or val/metadata.csv. Empty if none.
std::string split_named_by_path(const files::SourceFile& list) {
  std::string by_name = normalised_split(lower_case(list.stem()));
  if (by_name == "train" || by_name == "val" || by_name == "test") return by_name;
  for (const std::string_view folder : split(list.folder(), "/")) {
    if (files::is_split_word(folder)) return normalised_split(lower_case(folder));
  }
  return "";
}

// Returns no rows if the file is not a list after all.
ListedRows read_list(const files::FileTree& tree, const PossibleList& possible,
                     bool is_one_of_several, ColumnChooser& chooser) {
  const files::SourceFile& file = *possible.file;
  if (possible.evidence == ListEvidence::among_captions && !files::has_several_lines(file))
    return {};
  const ImageFinder finder(tree, file);
  auto list = read_image_list(file, finder, possible.evidence, chooser);
  if (!list && possible.evidence != ListEvidence::named) return {};
  if (!list) {
    throw DataError(
        "{}: no row has the path of an image that exists. Paths start from the list's folder; if "
        "the images are elsewhere, name their folder as one more source.",
        file.where());
  }
  const std::string default_split = is_one_of_several ? split_named_by_path(file) : "";
  ListedRows rows{.lists = {file.where()}, .has_labels = list->has_labels};
  for (ListedImage& image : list->images) {
    image.split = image.split.empty() ? default_split : normalised_split(image.split);
    rows.images.push_back({.listed = std::move(image), .list = file.where()});
  }
  for_each_in_parallel(rows.images.size(), file_threads(), [&](std::size_t i) {
    rows.images[i].file = finder.find(rows.images[i].listed.name);
  });
  return rows;
}

ListedRows read_lists(const files::FileTree& tree, const std::vector<PossibleList>& lists,
                      const SourceOptions& options) {
  // The longest list is read first, since it is the best ground for a guess at the columns.
  std::multimap<std::uint64_t, std::size_t, std::greater<>> by_size;
  for (std::size_t i = 0; i < lists.size(); ++i) {
    const files::SourceFile& file = *lists[i].file;
    by_size.emplace(file.container->probe(file).value_or(files::FileProbe()).size, i);
  }
  ColumnChooser chooser(options);
  std::vector<ListedRows> each(lists.size());
  for (const auto& [size, i] : by_size)
    each[i] = read_list(tree, lists[i], lists.size() > 1, chooser);

  ListedRows all;
  for (ListedRows& rows : each) {
    if (all.images.empty()) std::swap(all.images, rows.images);
    std::ranges::move(rows.images, std::back_inserter(all.images));
    all.lists.merge(rows.lists);
    all.has_labels = all.has_labels || rows.has_labels;
  }
  return all;
}

// Passes the builder those files of the tree that no row names: sidecars, and images left out.
void add_unlisted_files(const files::FileTree& tree, const ListedRows& rows, bool takes_sidecars,
                        SourceBuilder& builder) {
  if (tree.files().size() == rows.lists.size()) return;
  std::unordered_set<std::string_view> listed;
  for (const ResolvedImage& image : rows.images) {
    if (image.file) listed.insert(image.file->origin);
  }
  for (const files::SourceFile& file : tree.files()) {
    if (listed.contains(file.origin)) continue;
    if (files::has_image_extension(file.filename())) {
      builder.leave_out("images that no list names", file.where());
    } else if (takes_sidecars && sidecar_field(file.filename()) &&
               !rows.lists.contains(file.where())) {
      builder.add_sidecar(file);
    }
  }
}

bool is_missing_label(const std::string& label) {
  constexpr auto kBlanks =
      std::to_array<std::string_view>({"", "-", "?", "#n/a", "n/a", "nan", "null"});
  return std::ranges::find(kBlanks, lower_case(label)) != kBlanks.end();
}

// Spreadsheets and data frames also write 3 as 3.0 or 3,0. But 3.000 may be three thousand.
std::optional<std::int64_t> as_class_number(const std::string& label) {
  if (label.ends_with(".000")) return std::nullopt;
  const bool has_decimal_comma = label.ends_with(",0") || label.ends_with(",00");
  const auto number = parse_number(has_decimal_comma ? replaced(label, ",", ".") : label);
  if (!number || *number != std::floor(*number) || *number < 0 || *number > kMaxListedLabel)
    return std::nullopt;
  return static_cast<std::int64_t>(*number);
}

// If every label is a number, normalises the labels and returns the numbered classes; -1 then marks
// an unlabelled image. Otherwise returns no classes, and the labels are taken as names.
std::vector<std::string> normalise_numeric_labels(std::vector<ResolvedImage>& images) {
  std::set<std::string> non_numbers;
  for (const auto& [listed, file, list] : images) {
    if (file && !is_missing_label(listed.label) && !as_class_number(listed.label))
      non_numbers.insert(listed.label);
  }
  // Labels that are only -1 and 1 are two classes.
  const bool has_number_besides_one = std::ranges::any_of(images, [](const auto& image) {
    return as_class_number(image.listed.label).value_or(1) != 1;
  });
  if (has_number_besides_one) non_numbers.erase("-1");
  if (!non_numbers.empty()) {
    const auto is_number = [](const auto& image) {
      return as_class_number(image.listed.label).has_value();
    };
    if (2 * std::ranges::count_if(images, is_number) > std::ssize(images)) {
      log::warning(
          "most labels are numbers, but '{}' is none from 0 to {}. So all are taken as names, and "
          "numbered anew in sorted order.",
          *non_numbers.begin(), kMaxListedLabel);
    }
    return {};
  }
  std::int64_t count = 0;
  for (auto& [listed, file, list] : images) {
    const auto number = as_class_number(listed.label);
    listed.label = number ? std::to_string(*number) : "";
    if (number && file) count = std::max(count, *number + 1);
  }
  return numbered_classes(count);
}

void warn_of_similar_names(const std::vector<std::string>& classes) {
  std::map<std::string, std::string_view> seen;
  for (const std::string& name : classes) {
    std::string letters = lower_case(name);
    std::erase_if(letters, [](char c) { return is_among(c, " ._-"); });
    if (const auto [similar, is_new] = seen.emplace(letters, name); !is_new) {
      log::warning("'{}' and '{}' are two classes. If they are one, spell them alike.",
                   similar->second, name);
    }
  }
}

}  // namespace

std::optional<Source> list_image_lists(const files::FileTree& tree, const SourceOptions& options) {
  ListedRows rows = read_lists(tree, find_lists(tree), options);
  if (rows.images.empty()) rows = read_lists(tree, find_further_lists(tree, options), options);
  std::vector<ResolvedImage>& images = rows.images;
  if (images.empty()) return std::nullopt;

  const auto has_split = [&](std::string_view word) {
    return std::ranges::any_of(images,
                               [&](const auto& image) { return image.listed.split == word; });
  };
  const std::string val = has_split("val") ? "val" : "test";
  SourceBuilder builder(
      {.layout = rows.has_labels ? "a list of images and labels" : "a list of images",
       .classes = normalise_numeric_labels(images),
       .has_own_splits = has_split(val)},
      options.takes_captions);
  add_unlisted_files(tree, rows, options.takes_captions, builder);
  for (auto& [listed, file, list] : images) {
    if (!file) {
      builder.leave_out("listed but not found: check their paths",
                        fmt::format("'{}' in {}", listed.name, list));
    } else if (rows.has_labels && is_missing_label(listed.label)) {
      builder.leave_out("they have no label", file->where());
    } else if (listed.split != val && listed.split != "train" && !listed.split.empty()) {
      builder.leave_out(fmt::format("the split '{}'", listed.split), file->where());
    } else {
      builder.add(listed.split == val ? shards::Split::val : shards::Split::train, *std::move(file),
                  listed.label, std::move(listed.caption));
    }
  }
  Source source = std::move(builder).finish();
  warn_of_similar_names(source.classes);
  return source;
}

}  // namespace tarmill::shardtool::sources
