#include "shardtool/sources/list_faults.h"

#include <fmt/ranges.h>

#include <algorithm>

#include "common/base/text.h"
#include "shardtool/files/text_file.h"

namespace tarmill::shardtool::sources {
namespace {

// Whether a quote that opens `cell` was closed only in a later row, by a stray quote there.
bool has_swallowed_rows(std::string_view cell, char delimiter, const ImageFinder& finder) {
  const std::string text = files::with_unix_line_ends(cell);
  const auto lines = split(text, "\n");
  return std::any_of(lines.begin() + 1, lines.end(), [&](std::string_view line) {
    const auto cells = split(line, {&delimiter, 1});
    return cells.size() > 1 && std::ranges::any_of(cells, [&](std::string_view name) {
             return files::has_image_extension(name) || finder.has(name);
           });
  });
}

// A caption is prose, in which a lone quote is just a character.
void check_quotes(const ListTable& table, const files::Row& row, const ListColumns& columns,
                  char delimiter, const ImageFinder& finder) {
  for (std::size_t column = 0; column < row.size(); ++column) {
    const bool is_one_word = column == columns.image || column == columns.label;
    const bool runs_on = stripped(row[column]).find_first_of("\r\n") != std::string_view::npos &&
                         (is_one_word || has_swallowed_rows(row[column], delimiter, finder));
    if (!runs_on && (row.open_quote != column || column == columns.caption)) continue;
    throw DataError(
        "{}: column {} opens a quote that {}. Put quotes round the whole cell, and double those "
        "inside it.",
        line_of(table.name, row.line), describe_column(table, column),
        runs_on ? "runs on into other rows" : "is not closed");
  }
}

// With no header, the narrowest whole row says how many cells a row has.
std::size_t width_of(const ListTable& table, const ListColumns& columns) {
  if (table.header.size() > 0) return table.header.size();
  const std::size_t last_used =
      std::max({columns.image, columns.label.value_or(0), columns.caption.value_or(0)});
  std::size_t width = SIZE_MAX;
  for (const files::Row& row : table.rows) {
    if (row.size() > last_used) width = std::min(width, row.size());
  }
  return width;
}

}  // namespace

std::string line_of(const std::string& list, std::size_t line) {
  return fmt::format("{}: line {}", list, line);
}

void check_rows(ListTable& table, const ListColumns& columns, char delimiter,
                const ImageFinder& finder, WarningCounts& warnings) {
  const std::size_t width = width_of(table, columns);
  const std::string_view usual = table.header.size() > 0 ? "the header" : "others";
  check_quotes(table, table.header, {.image = SIZE_MAX}, delimiter, finder);
  for (files::Row& row : table.rows) {
    check_quotes(table, row, columns, delimiter, finder);
    if (row.size() <= width) continue;
    const bool is_in_doubt =
        columns.label ? columns.label == width - 1 && row.size() != table.rows.front().size()
                      : columns.caption.has_value();
    if (is_in_doubt) {
      throw DataError(
          "{}: the row '{}' has more cells than {}. Put quotes round any cell that holds the "
          "delimiter.",
          line_of(table.name, row.line), fmt::join(row.cells, " | "), usual);
    }
    warnings.note(
        fmt::format("longer than {} (kept: check that a delimiter lacks no quotes)", usual),
        line_of(table.name, row.line), "row");
    if (columns.caption) row.cells[*columns.caption].clear();
  }
}

}  // namespace tarmill::shardtool::sources
