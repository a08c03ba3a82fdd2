#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace tarmill::shardtool::files {

struct Row {
  std::vector<std::string> cells;
  std::size_t line = 0;  // Where it starts, counting from 1.
  /// The first cell that starts with a quote which nothing closes properly. That quote is kept as
  /// text, so it swallows no row.
  std::optional<std::uint32_t> open_quote;

  /// Empty if there is no such column, or the row ends before it.
  [[nodiscard]] std::string_view operator[](std::optional<std::size_t> column) const {
    return column && *column < cells.size() ? std::string_view(cells[*column]) : "";
  }
  [[nodiscard]] std::size_t size() const { return cells.size(); }
};

/// Parses delimited text such as CSV, with any line ends. A cell that double quotes enclose may
/// hold anything, and any other is stripped. Empty rows, and empty cells at the end of a row, are
/// left out. In a row of more than `max_cells`, the last cell runs to the end of the line.
[[nodiscard]] std::vector<Row> split_table(std::string_view text, char delimiter,
                                           std::size_t max_cells = SIZE_MAX);

/// Parses a JSON object on each line into rows, of which the first holds the keys. A cell is a
/// string as it is, nothing for null or NaN, and JSON for any other value. An array in the column
/// `exploded` gives a row for each item. Throws `DataError`, which calls the text `name`.
[[nodiscard]] std::vector<Row> split_json_lines(std::string_view text, const std::string& name,
                                                std::optional<std::size_t> exploded = {});

}  // namespace tarmill::shardtool::files
