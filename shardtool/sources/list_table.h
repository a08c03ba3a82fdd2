#pragma once

#include <optional>
#include <string_view>
#include <vector>

#include "shardtool/sources/image_finder.h"
#include "shardtool/sources/list_columns.h"

/// Finds the table in the text of a list, by where its cells name images.
namespace tarmill::shardtool::sources {

/// A delimiter for lines of one cell.
inline constexpr char kNoDelimiter = '\n';

struct Dialect {
  char delimiter = kNoDelimiter;
  std::size_t image_column = 0;
  std::size_t images_found = 0;  // In the first rows.
};

/// The delimiter and column that find the most images.
[[nodiscard]] Dialect find_dialect(std::string_view text, const ImageFinder& finder);
[[nodiscard]] Dialect find_image_column(std::span<const files::Row> rows, const ImageFinder& finder,
                                        std::size_t min_cells);

/// Like `files::split_table`, except that a space parts only a name from a label.
[[nodiscard]] std::vector<files::Row> rows_of(std::string_view text, char delimiter,
                                              std::size_t max_cells = SIZE_MAX);

/// Sets the table's header and rows, and returns the other lines: titles above the header, and
/// comments, totals and repeated headers below it.
std::vector<files::Row> fill_table(ListTable& table, std::vector<files::Row> rows,
                                   const ImageFinder& finder, const SourceOptions& options);

}  // namespace tarmill::shardtool::sources
