#include "shardtool/sources/label_lists.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <map>
#include <set>

#include "common/base/json.h"
#include "common/base/text.h"
#include "common/shards/label_text.h"
#include "shardtool/sources/classes.h"
#include "shardtool/sources/listed_rows.h"

namespace tarmill::shardtool::sources {
namespace {

bool is_enclosed(std::string_view text, char first, char last) {
  return text.size() >= 2 && text.front() == first && text.back() == last;
}

// Data frames write a list as JSON or Python does, in brackets and with quotes round the names.
std::vector<std::string> names_in_cell(std::string_view cell, std::string_view separator) {
  const Json json = Json::parse(cell, nullptr, /*allow_exceptions=*/false);
  std::vector<std::string> names;
  if (json.is_array()) {
    for (const Json& item : json)
      names.push_back(item.is_string() ? item.get<std::string>() : item.dump());
  } else {
    if (is_enclosed(cell, '[', ']')) cell = cell.substr(1, cell.size() - 2);
    const std::string plain = replaced(cell, "\u00A0", " ");
    for (std::string_view name : split(plain, separator)) {
      name = stripped(name);
      if (is_enclosed(name, '\'', '\'') || is_enclosed(name, '"', '"'))
        name = name.substr(1, name.size() - 2);
      names.emplace_back(name);
    }
  }
  std::erase_if(names, [](const std::string& name) {
    return name.empty() || shards::is_missing_value(name);
  });
  return names;
}

// A source with one sample for each of `names`, in order, whose classes are then settled as those
// of single labels are.
Source settled_names(const std::set<std::string>& names, const SourceOptions& options) {
  Source source{.classes = {names.begin(), names.end()}};
  for (std::uint32_t label = 0; label < names.size(); ++label)
    source.add(shards::Split::train, {.label = label});
  const auto is_number = [](const std::string& name) { return are_class_numbers({name}); };
  if (std::ranges::all_of(names, is_number)) {
    settle_classes(source, {.classes = ClassMode::numbers});
    source.class_kind = ClassKind::numbers;
  } else if (2 * std::ranges::count_if(names, is_number) > std::ssize(names)) {
    source.doubts.push_back(fmt::format(
        "most labels are numbers, but '{}' is none. So all are taken as names, and numbered anew "
        "in sorted order.",
        *std::ranges::find_if_not(names, is_number)));
  }
  settle_classes(source, options);
  doubt_similar_names(source.classes, source.doubts);
  return source;
}

}  // namespace

void doubt_lists_as_names(Source& source) {
  const auto list = std::ranges::find_if(source.classes, [](const std::string& name) {
    return is_enclosed(name, '[', ']') || name.find_first_of(";|") != std::string::npos;
  });
  if (list == source.classes.end()) return;
  source.doubts.push_back(fmt::format(
      "'{}' is one class. If it is a list of labels, add --multi-label SEPARATOR.", *list));
}

void settle_label_lists(Source& source, const SourceOptions& options) {
  std::vector<std::vector<std::string>> cells;
  std::set<std::string> names;
  for (const std::string& cell : source.classes) {
    cells.push_back(names_in_cell(cell, options.label_separator));
    names.insert(cells.back().begin(), cells.back().end());
  }
  if (names.empty() || !options.takes_labels())
    throw DataError("--multi-label: no row has a label. --label-column names their column.");
  Source settled = settled_names(names, options);
  std::map<std::string_view, std::uint32_t> labels;
  for (const std::string& name : names) {
    const std::uint32_t label = settled.samples.train[labels.size()].label;
    labels.emplace(name, label);
  }

  source.classes = std::move(settled.classes);
  source.doubts = std::move(settled.doubts);
  source.list_counts.resize(source.classes.size());
  for (const shards::Split split : shards::kSplits) {
    for (SourceSample& sample : source.samples[split]) {
      std::set<std::uint32_t> own;
      for (const std::string& name : cells[std::exchange(sample.label, 0)])
        own.insert(labels.at(name));
      for (const std::uint32_t label : own) ++source.list_counts[label];
      sample.annotations.add(
          Annotation::holding(kLabelListField, fmt::format("[{}]", fmt::join(own, ", "))));
    }
  }
}

}  // namespace tarmill::shardtool::sources
