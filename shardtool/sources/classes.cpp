#include "shardtool/sources/classes.h"

#include <algorithm>
#include <map>

#include "common/base/text.h"
#include "common/shards/label_text.h"
#include "shardtool/files/unicode.h"
#include "shardtool/sources/class_list.h"
#include "shardtool/sources/imagenet_labels.h"

namespace tarmill::shardtool::sources {
namespace {

using Names = std::vector<std::string>;

// Gives each sample the label that `label_for` returns for its old one, which it asks only once.
void relabel(Source& source, const std::function<std::size_t(std::uint32_t)>& label_for) {
  std::vector<std::optional<std::uint32_t>> labels(std::max<std::size_t>(source.classes.size(), 1));
  for (const shards::Split split : shards::kSplits) {
    for (SourceSample& sample : source.samples[split]) {
      std::optional<std::uint32_t>& label = labels[sample.label];
      if (!label) label = static_cast<std::uint32_t>(label_for(sample.label));
      sample.label = *label;
    }
  }
}

// Calls each class by its entry in `names`. These are numbered in the order of `classes`, where
// names that differ only in their Unicode form are one.
void rename_classes(Source& source, const Names& names, const Names& classes) {
  Names distinct;
  std::map<std::string, std::size_t> labels;
  for (const std::string& name : classes) {
    if (labels.try_emplace(files::composed(name), distinct.size()).second) distinct.push_back(name);
  }
  relabel(source, [&](std::uint32_t label) { return labels.at(files::composed(names[label])); });
  source.classes = std::move(distinct);
}

std::string top_of(const std::string& path) { return path.substr(0, path.find('/')); }
std::string leaf_of(const std::string& path) { return path.substr(path.rfind('/') + 1); }

// A leaf whose name is not unique keeps its path, as in hotel/outdoor.
Names leaf_names(const Names& paths) {
  std::map<std::string, int> uses;
  for (const std::string& path : paths) ++uses[leaf_of(path)];
  Names names;
  for (const std::string& path : paths)
    names.push_back(uses[leaf_of(path)] > 1 ? path : leaf_of(path));
  return names;
}

void name_folders(Source& source, std::optional<ClassMode> mode) {
  const Names paths = source.classes;
  Names names;
  std::ranges::transform(paths, std::back_inserter(names), top_of);
  if (mode == ClassMode::leaves) names = leaf_names(paths);
  Names sorted = names;
  std::ranges::sort(sorted);
  rename_classes(source, names, sorted);

  const auto is_nested = [](const std::string& path) { return is_among('/', path); };
  if (mode == ClassMode::leaves) {
    if (const auto shared = std::ranges::find_if(sorted, is_nested); shared != sorted.end()) {
      source.doubts.push_back(fmt::format(
          "several folders are called '{}', and each is a class, such as '{}'. To join them, list "
          "the classes in a file for --classes FILE; if they are splits, add --splits TRAIN,VAL.",
          leaf_of(*shared), *shared));
    }
  } else if (!mode && std::ranges::count_if(paths, is_nested) > std::ssize(source.classes)) {
    const std::string& example = *std::ranges::find_if(paths, is_nested);
    source.doubts.push_back(fmt::format(
        "the images in {}/ get the class '{}'. If their class is '{}', add --classes leaves, or "
        "--splits TRAIN,VAL if the upper folders are splits. --classes folders confirms it as it "
        "is.",
        example, top_of(example), leaf_of(example)));
  }
}

std::optional<std::int64_t> class_number(const std::string& name) {
  const auto number = shards::parse_whole_number(name);
  return number >= 0 && number <= kMaxClassNumber ? number : std::nullopt;
}

void take_names_as_numbers(Source& source) {
  std::int64_t count = 0;
  relabel(source, [&](std::uint32_t label) {
    const auto number = class_number(source.classes[label]);
    if (!number) {
      throw DataError("--classes numbers: the class '{}' is not a number from 0 to {}. Rename it.",
                      source.classes[label], kMaxClassNumber);
    }
    count = std::max(count, *number + 1);
    return static_cast<std::size_t>(*number);
  });
  source.classes = numbered_classes(count);
}

void follow_class_list(Source& source, const Path& path) {
  const ClassList list(path);
  // Numbers in a list are labels already, unless the names are numbers too.
  const bool keeps_labels =
      source.class_kind == ClassKind::numbers && !are_class_numbers(list.names());
  relabel(source, [&](std::uint32_t label) -> std::size_t {
    if (keeps_labels && label < list.names().size()) return label;
    const std::string& name = source.classes[label];
    if (source.class_kind == ClassKind::folders && !list.find(name)) {
      if (const auto by_top = list.find(top_of(name))) return *by_top;
      if (const auto by_leaf = list.find(leaf_of(name))) return *by_leaf;
    }
    return list.label_of(name);
  });
  source.classes = list.names();
}

void doubt_the_numbering(Source& source) {
  constexpr std::size_t kImagenetClassCount = 1000;
  const Names& classes = source.classes;
  if (source.class_kind == ClassKind::folders && are_class_numbers(classes)) {
    for (std::size_t label = 0; label < classes.size(); ++label) {
      if (class_number(classes[label]) == static_cast<std::int64_t>(label)) continue;
      source.doubts.push_back(fmt::format(
          "folders are numbered in the order of their names, so '{}' gets the label {}. To take "
          "each name as the label, add --classes numbers.",
          classes[label], label));
      break;
    }
  }
  if (classes.size() < kImagenetClassCount && source.published_name != "tiny-imagenet" &&
      std::ranges::all_of(classes, is_wnid)) {
    source.doubts.push_back(fmt::format(
        "these {} wnids are labelled from 0 up, which are not ImageNet-1k's labels, as pretrained "
        "models give them. For those, list its 1,000 wnids in a file and add --classes FILE.",
        classes.size()));
  }
}

}  // namespace

void settle_classes(Source& source, const SourceOptions& options) {
  if (!options.takes_labels()) {
    relabel(source, [](std::uint32_t) { return 0; });
    source.classes.clear();
  }
  if (source.classes.empty()) return;
  if (options.classes == ClassMode::listed) {
    follow_class_list(source, options.class_list);
    return;
  }
  if (source.class_kind == ClassKind::folders) {
    name_folders(source, options.classes);
  } else {
    rename_classes(source, source.classes, source.classes);
  }
  if (options.classes == ClassMode::numbers) take_names_as_numbers(source);
  if (!options.classes) doubt_the_numbering(source);
}

void extend_classes(Source& source, Names known) {
  std::map<std::string, std::size_t> labels;
  for (std::size_t label = 0; label < known.size(); ++label)
    labels.try_emplace(files::composed(known[label]), label);
  for (const std::string& name : source.classes) {
    if (labels.try_emplace(files::composed(name), known.size()).second) known.push_back(name);
  }
  relabel(source,
          [&](std::uint32_t label) { return labels.at(files::composed(source.classes[label])); });
  source.classes = std::move(known);
}

bool are_class_numbers(const Names& names) {
  return std::ranges::all_of(names,
                             [](const auto& name) { return class_number(name).has_value(); });
}

Names numbered_classes(std::int64_t count, std::int64_t first) {
  Names names;
  while (std::ssize(names) < count) names.push_back(std::to_string(first + std::ssize(names)));
  return names;
}

std::vector<std::int64_t> count_labels(std::span<const SourceSample> samples, std::size_t classes) {
  std::vector<std::int64_t> counts(std::max<std::size_t>(classes, 1));
  for (const SourceSample& sample : samples) counts[sample.label] += sample.repeat == 0 ? 1 : 0;
  return counts;
}

}  // namespace tarmill::shardtool::sources
