#include "shardtool/sources/list_columns.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <set>

#include "common/base/text.h"

namespace tarmill::shardtool::sources {
namespace {

// Column headings, in order of preference.
constexpr auto kLabelHeadings =
    std::to_array<std::string_view>({"label", "labels", "class", "classname", "labelname",
                                     "category", "target", "classid", "labelid"});
constexpr auto kSplitHeadings =
    std::to_array<std::string_view>({"split", "set", "subset", "partition", "isvalid"});
constexpr auto kCaptionHeadings =
    std::to_array<std::string_view>({"caption", "captions", "text", "prompt", "title", "alttext",
                                     "description", "sentence", "comment"});

std::string letters_of(std::string_view heading) {
  std::string letters = lower_case(heading);
  std::erase_if(letters, [](char c) { return !is_alphanumeric(c); });
  return letters;
}

std::optional<std::size_t> column_headed(const files::Row& header,
                                         std::span<const std::string_view> headings) {
  for (const std::string_view heading : headings) {
    const auto found = std::ranges::find(header.cells, heading, letters_of);
    if (found != header.cells.end()) return found - header.cells.begin();
  }
  return std::nullopt;
}

std::size_t column_named(const ListTable& table, std::string_view option, const std::string& name) {
  const auto& headings = table.header.cells;
  const auto heading = std::ranges::find(headings, lower_case(name), lower_case);
  if (heading != headings.end()) return static_cast<std::size_t>(heading - headings.begin());
  const files::Row& widest = *std::ranges::max_element(table.rows, {}, &files::Row::size);
  const std::int64_t number = parse_integer(name).value_or(0);
  if (number > 0 && std::cmp_less_equal(number, std::max(widest.size(), headings.size())))
    return static_cast<std::size_t>(number - 1);
  throw UsageError(
      "{} {}: {} has no such column, in rows such as '{}'. Give a heading, or a number from 1.",
      option, name, table.name, fmt::join(headings.empty() ? widest.cells : headings, " | "));
}

bool is_row_number_column(std::span<const files::Row> rows, std::size_t column) {
  std::set<std::int64_t> numbers;
  for (const files::Row& row : rows) {
    if (const auto number = parse_integer(row[column])) numbers.insert(*number);
  }
  return numbers.size() == rows.size();
}

// The columns that hold anything, besides the images, the splits and a data frame's row numbers.
std::set<std::size_t> other_columns(const ListTable& table, const ListColumns& known) {
  std::set<std::size_t> columns;
  for (const files::Row& row : table.rows) {
    for (std::size_t column = 0; column < row.size(); ++column) {
      if (!row[column].empty() && column != known.image && column != known.split)
        columns.insert(column);
    }
  }
  if (columns.size() == 2 && *columns.begin() < known.image &&
      is_row_number_column(table.rows, *columns.begin())) {
    columns.erase(columns.begin());
  }
  return columns;
}

}  // namespace

bool is_label_heading(std::string_view heading) {
  return std::ranges::count(kLabelHeadings, letters_of(heading)) > 0;
}

bool has_known_heading(const files::Row& row, const SourceOptions& options) {
  const auto is_given = [&](const std::string& name) {
    return !name.empty() && !parse_integer(name) &&
           std::ranges::count(row.cells, lower_case(name), lower_case) > 0;
  };
  const auto& [image, label, caption, split] = options.columns;
  return column_headed(row, kLabelHeadings) || column_headed(row, kSplitHeadings) ||
         column_headed(row, kCaptionHeadings) ||
         std::ranges::any_of(std::array{image, label, caption, split}, is_given);
}

ListColumns find_columns(const ListTable& table, const SourceOptions& options) {
  const ColumnNames& given = options.columns;
  ListColumns columns{.image = given.image.empty()
                                   ? table.image_column
                                   : column_named(table, "--image-column", given.image)};
  const auto find = [&](std::string_view option, const std::string& name,
                        std::span<const std::string_view> headings) {
    const auto column =
        name.empty() ? column_headed(table.header, headings) : column_named(table, option, name);
    if (column != columns.image) return column;
    if (name.empty()) return std::optional<std::size_t>();
    throw UsageError("{} {}: is the column of images in {}.", option, name, table.name);
  };
  columns.split = find("--split-column", given.split, kSplitHeadings);
  if (options.takes_labels()) columns.label = find("--label-column", given.label, kLabelHeadings);
  if (options.takes_captions) columns.caption = find("--captions", given.caption, kCaptionHeadings);
  if (columns.caption == columns.label && given.caption.empty()) columns.caption.reset();
  if (columns.label == columns.caption && given.label.empty()) columns.label.reset();
  if (columns.split == columns.label && given.split.empty()) columns.split.reset();

  const std::set<std::size_t> others = other_columns(table, columns);
  if (others.size() == 1) columns.only_other = *others.begin();
  std::ranges::copy_if(others, std::back_inserter(columns.unused), [&](std::size_t column) {
    return column != columns.label && column != columns.caption;
  });
  return columns;
}

std::string describe_column(const ListTable& table, std::size_t column) {
  const std::string_view heading = table.header[column];
  return heading.empty() ? std::to_string(column + 1) : fmt::format("'{}'", heading);
}

}  // namespace tarmill::shardtool::sources
