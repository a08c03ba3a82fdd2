#include "shardtool/sources/listed_rows.h"

#include <algorithm>
#include <map>
#include <unordered_set>

#include "common/base/log.h"
#include "common/base/text.h"
#include "common/shards/label_text.h"
#include "shardtool/files/unicode.h"
#include "shardtool/sources/classes.h"
#include "shardtool/sources/list_faults.h"

namespace tarmill::shardtool::sources {
namespace {

constexpr std::int64_t kUnlabelled = -1;

// R's and Python's words for nothing, and a spreadsheet's errors. Among names they may be classes.
bool is_missing_number(std::string_view label) {
  return lower_case(label) == "na" || lower_case(label) == "none" || label.starts_with('#');
}

struct LabelKinds {
  std::map<std::int64_t, std::int64_t> numbers;  // How often each is a label.
  const ListedRow* first_name = nullptr;
  const ListedRow* first_maybe_missing = nullptr;

  void add(const ListedRow& row, std::optional<std::int64_t> number) {
    if (number) {
      ++numbers[*number];
      return;
    }
    const ListedRow*& first = is_missing_number(row.label) ? first_maybe_missing : first_name;
    if (first == nullptr) first = &row;
  }
};

// Why it may be wrong to take these labels as names.
std::optional<std::string> doubt_about_names(const LabelKinds& labels, std::int64_t rows) {
  std::int64_t numeric = 0;
  for (const auto& [number, count] : labels.numbers) numeric += count;
  if (const ListedRow* const row = labels.first_name; row != nullptr && 2 * numeric > rows) {
    return fmt::format(
        "most labels are numbers, but '{}' is none from 0 to {} ({}). So all are taken as names, "
        "and numbered anew in sorted order.",
        row->label, kMaxClassNumber, row->where());
  }
  const ListedRow* const row = labels.first_maybe_missing;
  if (row == nullptr || row->label.starts_with('#')) return std::nullopt;
  return fmt::format("'{}' is a class ({}). If it means no label, empty those cells.", row->label,
                     row->where());
}

}  // namespace

std::string ListedRow::where() const { return line_of(list->where(), line); }

std::vector<std::string> normalise_labels(std::vector<ListedRow>& rows,
                                          std::vector<std::string>& doubts) {
  // Beside 999, a German 1.000 is a thousand.
  const bool has_bare_numbers = std::ranges::any_of(
      rows, [](const ListedRow& row) { return parse_integer(row.label).has_value(); });
  const auto number_of = [&](const ListedRow& row) -> std::optional<std::int64_t> {
    if (has_bare_numbers && row.label.ends_with(".000")) return std::nullopt;
    const auto number = shards::parse_whole_number(row.label);
    return number >= kUnlabelled && number <= kMaxClassNumber ? number : std::nullopt;
  };
  LabelKinds labels;
  for (ListedRow& row : rows) {
    if (shards::is_missing_value(row.label)) row.label.clear();
    if (!row.label.empty() && row.file) labels.add(row, number_of(row));
  }
  const auto& numbers = labels.numbers;
  if (labels.first_name != nullptr || numbers.empty()) {
    if (auto doubt = doubt_about_names(labels, std::ssize(rows)))
      doubts.push_back(*std::move(doubt));
    return {};
  }
  // Labels that are only -1 and 1 are two classes.
  const bool are_signs = numbers.contains(-1) && numbers.size() == 1 + numbers.count(1);
  for (ListedRow& row : rows) {
    const auto number = number_of(row);
    row.label = number && (number != kUnlabelled || are_signs) ? std::to_string(*number) : "";
  }
  return numbered_classes(are_signs ? 0 : numbers.rbegin()->first + 1);
}

bool weigh_only_column(std::vector<ListedRow>& rows, bool are_labels) {
  constexpr std::int64_t kManyClasses = 20;
  std::unordered_set<std::string_view> values;
  for (const ListedRow& row : rows) values.insert(are_labels ? row.label : row.caption);
  const std::int64_t distinct = std::ssize(values);
  const bool repeats = 4 * distinct <= 3 * std::ssize(rows);
  const bool are_both = !are_labels && repeats && distinct > 1;
  if (are_both || (are_labels && !repeats && distinct >= kManyClasses)) {
    log::warning("{}: the other column has {} in {}, and is taken for {}", rows[0].list->where(),
                 count_of(distinct, "different value"), count_of(std::ssize(rows), "row"),
                 are_both ? "both labels and captions. For only one, add --classes none or "
                            "--captions none."
                          : "labels. If it holds captions, add --captions COLUMN.");
  }
  if (!are_both) return are_labels;
  for (ListedRow& row : rows) row.label = stripped(row.caption);
  return true;
}

void note_repeated_images(const std::vector<ListedRow>& rows, WarningCounts& warnings) {
  std::vector<const ListedRow*> packed;
  for (const ListedRow& row : rows) {
    if (row.file) packed.push_back(&row);
  }
  const auto identity = [](const ListedRow* row) {
    return std::pair(std::string_view(row->file->origin), row->file->container.get());
  };
  std::ranges::stable_sort(packed, {}, identity);
  for (std::size_t i = 1; i < packed.size(); ++i) {
    const ListedRow& earlier = *packed[i - 1];
    const ListedRow& row = *packed[i];
    if (identity(&earlier) != identity(&row)) continue;
    if (row.label != earlier.label) {
      warnings.note("listed twice with two labels (packed with each: keep one)",
                    fmt::format("{} as '{}' and as '{}' ({})", row.name, earlier.label, row.label,
                                row.where()));
    } else if (row.split != earlier.split || row.caption == earlier.caption) {
      warnings.note("listed twice (packed twice, and perhaps in both splits: keep one)",
                    fmt::format("{} ({})", row.name, row.where()));
    }
  }
}

void doubt_similar_names(const std::vector<std::string>& classes,
                         std::vector<std::string>& doubts) {
  std::map<std::string, std::string_view> seen;
  for (const std::string& name : classes) {
    std::string letters = files::folded(name);
    if (!parse_number(name)) std::erase_if(letters, [](char c) { return is_among(c, " ._-"); });
    if (const auto [similar, is_new] = seen.emplace(letters, name); !is_new) {
      doubts.push_back(
          fmt::format("'{}' and '{}' are two classes. If they are one, spell them alike.",
                      similar->second, name));
    }
  }
}

}  // namespace tarmill::shardtool::sources
