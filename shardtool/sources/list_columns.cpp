#include "shardtool/sources/list_columns.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <set>
#include <unordered_set>

#include "common/base/log.h"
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

std::optional<std::size_t> find_column(const files::Row& header,
                                       std::span<const std::string_view> headings) {
  for (const std::string_view heading : headings) {
    for (std::size_t column = 0; column < header.size(); ++column) {
      std::string word = lower_case(header[column]);
      std::erase_if(word, [](char c) { return !is_alphanumeric(c); });
      if (word == heading) return column;
    }
  }
  return std::nullopt;
}

bool is_row_number_column(std::span<const files::Row> rows, std::size_t column) {
  std::set<std::int64_t> numbers;
  for (const files::Row& row : rows) {
    if (const auto number = parse_integer(cell_of(row, column))) numbers.insert(*number);
  }
  return numbers.size() == rows.size();
}

// The columns that hold anything, besides the images, the splits and a data frame's row numbers.
std::set<std::size_t> other_columns(const ListTable& table, std::optional<std::size_t> split) {
  std::set<std::size_t> columns;
  for (const files::Row& row : table.rows) {
    for (std::size_t column = 0; column < row.size(); ++column) {
      if (!row[column].empty() && column != table.image_column && column != split)
        columns.insert(column);
    }
  }
  if (columns.size() == 2 && *columns.begin() < table.image_column &&
      is_row_number_column(table.rows, *columns.begin())) {
    columns.erase(columns.begin());
  }
  return columns;
}

std::string describe_column(const ListTable& table, std::size_t column) {
  const std::string_view heading = cell_of(table.header, column);
  return heading.empty() ? std::to_string(column + 1) : fmt::format("'{}'", heading);
}

// The column that `--captions` names.
std::size_t column_named(const ListTable& table, const std::string& name) {
  const auto heading = std::ranges::find(table.header, lower_case(name), lower_case);
  const std::int64_t column = heading != table.header.end() ? heading - table.header.begin()
                                                            : parse_integer(name).value_or(0) - 1;
  const files::Row widest = std::ranges::max(table.rows, {}, &files::Row::size);
  if (column >= 0 && column < std::max(std::ssize(widest), std::ssize(table.header)) &&
      std::cmp_not_equal(column, table.image_column)) {
    return static_cast<std::size_t>(column);
  }
  throw UsageError(
      "--captions {}: {} has no such column besides the images, in rows such as '{}'. Give a "
      "heading, or a number from 1.",
      name, table.name, fmt::join(table.header.empty() ? widest : table.header, " | "));
}

// Names the column of captions, and any of the `others` that may be labels or captions overlooked.
void report_columns(const ListTable& table, const ListColumns& columns,
                    std::set<std::size_t> others, bool takes_labels) {
  if (columns.caption) {
    log::info("{}: the captions are column {}", table.name,
              describe_column(table, *columns.caption));
    others.erase(*columns.caption);
  }
  // Cells beyond the header are the overflow of a caption, and not columns.
  if (!table.header.empty()) others.erase(others.lower_bound(table.header.size()), others.end());
  if (columns.label || others.empty()) return;
  std::vector<std::string> names;
  names.reserve(others.size());
  for (const std::size_t column : others) names.push_back(describe_column(table, column));
  log::warning("{}: these columns are not packed: {}.{}{}", table.name, fmt::join(names, ", "),
               takes_labels ? " If one holds labels, give it the heading 'label'." : "",
               columns.caption ? "" : " If one holds captions, add --captions COLUMN.");
}

/// What tells captions from class names: captions are longer, and seldom repeat.
struct ColumnProfile {
  std::size_t cells = 0;
  std::size_t distinct = 0;
  bool is_prose = false;

  ColumnProfile(const ListTable& table, std::size_t column) {
    std::unordered_set<std::string_view> values;
    double words = 0;
    for (const files::Row& row : table.rows) {
      const std::string_view cell = cell_of(row, column);
      if (cell.empty()) continue;
      ++cells;
      values.insert(cell);
      // Scripts that have no spaces take three bytes a character, and about two characters a word.
      const auto is_wide = [](unsigned char c) { return c >= 0xE0; };
      words += static_cast<double>(1 + std::ranges::count(cell, ' ')) +
               static_cast<double>(std::ranges::count_if(cell, is_wide)) / 3;
    }
    distinct = values.size();
    is_prose = words >= 3 * static_cast<double>(cells);
  }

  [[nodiscard]] bool is_mostly_distinct() const { return 4 * distinct > 3 * cells; }
  [[nodiscard]] bool repeats_like_classes() const {
    return distinct > 1 && (is_prose ? cells >= 4 * distinct : !is_mostly_distinct());
  }
};

}  // namespace

std::string_view cell_of(const files::Row& row, std::optional<std::size_t> column) {
  return column && *column < row.size() ? std::string_view(row[*column]) : "";
}

bool ColumnChooser::heads_labels_or_splits(const files::Row& row) {
  return find_column(row, kLabelHeadings) || find_column(row, kSplitHeadings);
}

bool ColumnChooser::heads_captions(const files::Row& row) const {
  const std::string named = lower_case(options_.caption_column);
  return (options_.takes_captions && find_column(row, kCaptionHeadings)) ||
         (!named.empty() && std::ranges::count(row, named, lower_case) > 0);
}

ColumnChooser::Use ColumnChooser::guess_use(const ListTable& table, std::size_t column,
                                            bool has_caption_heading) const {
  constexpr std::size_t kManyClasses = 20;
  const ColumnProfile profile(table, column);
  const auto warn = [&](std::string_view use, std::string_view cure) {
    log::warning("{}: column {} has {} in {}, and is taken for {}. {}", table.name,
                 describe_column(table, column),
                 count_of(static_cast<std::int64_t>(profile.distinct), "different value"),
                 count_of(static_cast<std::int64_t>(profile.cells), "row"), use, cure);
  };
  if (has_caption_heading) {
    if (!options_.takes_labels() || !profile.repeats_like_classes()) return Use::captions;
    warn("both labels and captions", "For only one, add --classes none or --captions none.");
    return Use::both;
  }
  if (profile.is_prose && profile.is_mostly_distinct()) {
    warn("captions", "If it holds labels, add --captions none.");
    return Use::captions;
  }
  if (options_.takes_labels() && !profile.repeats_like_classes() &&
      (profile.is_prose || profile.distinct >= kManyClasses)) {
    warn("labels", fmt::format("If it holds captions, add --captions {}.", column + 1));
  }
  return Use::labels;
}

void ColumnChooser::assign_only_column(const ListTable& table, std::size_t column,
                                       ListColumns& columns) {
  const bool has_caption_heading = columns.caption == column;
  std::optional<Use>& use = has_caption_heading ? headed_use_ : unheaded_use_;
  if (!use)
    use = options_.takes_captions ? guess_use(table, column, has_caption_heading) : Use::labels;
  if (use != Use::captions) columns.label = column;
  if (use != Use::labels) columns.caption = column;
}

ListColumns ColumnChooser::choose(const ListTable& table) {
  const auto headed = [&](std::span<const std::string_view> headings) {
    const auto column = find_column(table.header, headings);
    return column == table.image_column ? std::nullopt : column;
  };
  ListColumns columns{.label = headed(kLabelHeadings),
                      .split = find_column(table.header, kSplitHeadings)};
  const bool detects_captions = options_.caption_column.empty();
  if (!detects_captions) {
    columns.caption = column_named(table, options_.caption_column);
  } else if (options_.takes_captions) {
    columns.caption = headed(kCaptionHeadings);
  }
  std::set<std::size_t> others = other_columns(table, columns.split);
  if (!columns.label && detects_captions && !table.is_json) {
    if (others.size() == 1) {
      assign_only_column(table, *others.begin(), columns);
    } else if (!others.empty() && !columns.caption && options_.takes_labels()) {
      throw DataError(
          "{}: cannot tell which column has the labels, in rows such as '{}'. Give it the heading "
          "'label', and put quotes round any cell that holds the delimiter. If there are no "
          "labels, add --captions COLUMN or --classes none.",
          table.name, fmt::join(std::ranges::max(table.rows, {}, &files::Row::size), " | "));
    }
  }
  if (!options_.takes_labels()) columns.label.reset();

  report_columns(table, columns, std::move(others), options_.takes_labels());
  return columns;
}

}  // namespace tarmill::shardtool::sources
