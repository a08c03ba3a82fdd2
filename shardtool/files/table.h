#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace tarmill::shardtool::files {

using Row = std::vector<std::string>;

/// Parses delimited text such as CSV, in which a cell in double quotes may hold anything. Cells are
/// stripped. Empty rows, and empty cells at the end of a row, are left out.
[[nodiscard]] std::vector<Row> split_table(std::string_view text, char delimiter);

/// Like `split_table`, for prose and for any line ends. A quoted cell is not stripped, and quotes
/// that do not enclose a whole cell are part of it. In a row of more than `max_cells`, the last
/// cell runs to the end of the line.
[[nodiscard]] std::vector<Row> split_table_verbatim(std::string_view text, char delimiter,
                                                    std::size_t max_cells = SIZE_MAX);

/// Parses a JSON object on each line into rows, of which the first holds the keys. A cell is a
/// string as it is, nothing for null or NaN, and JSON for any other value. An array in the column
/// `exploded` gives a row for each item. Throws `DataError`, which calls the text `name`.
[[nodiscard]] std::vector<Row> split_json_lines(std::string_view text, const std::string& name,
                                                std::optional<std::size_t> exploded = {});

}  // namespace tarmill::shardtool::files
