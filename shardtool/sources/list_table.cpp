#include "shardtool/sources/list_table.h"

#include <algorithm>
#include <array>
#include <set>

#include "common/base/text.h"
#include "shardtool/files/text_file.h"

namespace tarmill::shardtool::sources {
namespace {

// Splits a line of the form `NAME LABEL` or `LABEL NAME`, where either part may itself hold spaces.
std::vector<std::string> split_at_space(std::string_view line) {
  line = stripped(line);
  std::size_t cut =
      files::has_image_extension(line) ? line.find_first_of(" \t") : line.find_last_of(" \t");
  for (std::size_t at = 0; (at = line.find_first_of(" \t", at + 1)) != std::string_view::npos;) {
    if (files::has_image_extension(line.substr(0, at))) cut = at;
  }
  if (cut == std::string_view::npos) return {std::string(line)};
  return {std::string(stripped(line.substr(0, cut))), std::string(stripped(line.substr(cut)))};
}

}  // namespace

std::vector<files::Row> rows_of(std::string_view text, char delimiter, std::size_t max_cells) {
  if (delimiter != ' ') return files::split_table(text, delimiter, max_cells);
  const std::string lines = files::with_unix_line_ends(text);
  std::vector<files::Row> rows;
  std::size_t number = 0;
  for (const std::string_view line : split(lines, "\n")) {
    ++number;
    if (!stripped(line).empty()) rows.push_back({.cells = split_at_space(line), .line = number});
  }
  return rows;
}

Dialect find_image_column(std::span<const files::Row> rows, const ImageFinder& finder,
                          std::size_t min_cells) {
  constexpr std::size_t kMaxColumns = 32;
  std::array<std::set<std::string_view>, kMaxColumns> found;
  for (const files::Row& row : rows) {
    if (row.size() < min_cells) continue;
    for (std::size_t column = 0; column < std::min(row.size(), kMaxColumns); ++column) {
      if (finder.has(stripped(row[column]))) found[column].insert(row[column]);
    }
  }
  const auto* const best = std::ranges::max_element(found, {}, &std::set<std::string_view>::size);
  return {.image_column = static_cast<std::size_t>(best - found.begin()),
          .images_found = best->size()};
}

Dialect find_dialect(std::string_view text, const ImageFinder& finder) {
  constexpr std::size_t kSampledBytes = 20'000;
  const std::string_view start = text.substr(0, text.find_first_of("\r\n", kSampledBytes));
  Dialect best;
  for (const char delimiter : {',', ';', '\t', '|', ' '}) {
    const Dialect found = find_image_column(rows_of(start, delimiter), finder, 2);
    if (found.images_found > best.images_found)
      best = {delimiter, found.image_column, found.images_found};
  }
  return best.images_found > 0 ? best : find_image_column(rows_of(start, kNoDelimiter), finder, 1);
}

std::vector<files::Row> fill_table(ListTable& table, std::vector<files::Row> rows,
                                   const ImageFinder& finder, const SourceOptions& options) {
  const auto is_comment = [](const files::Row& row) {
    return row.size() == 1 || row[0].starts_with('#');
  };
  const auto names_image = [&](const files::Row& row) {
    const std::string_view name = stripped(row[table.image_column]);
    return (files::has_image_extension(name) && !row[0].starts_with('#')) || finder.has(name);
  };
  const auto first = std::ranges::find_if(rows, names_image);
  const auto header = std::find_if(std::reverse_iterator(first), rows.rend(), [&](const auto& row) {
    return row.size() > 1 && has_known_heading(row, options);
  });
  const bool has_header = header != rows.rend();
  table.header = has_header ? *header : files::Row();
  const auto start = has_header ? header.base() : first;
  std::vector<files::Row> skipped(rows.begin(), has_header ? start - 1 : start);
  table.rows.clear();
  for (files::Row& row : std::span(start, rows.end())) {
    const bool is_skipped = row.cells == table.header.cells ||
                            (is_comment(row) && !row.open_quote && !names_image(row));
    (is_skipped ? skipped : table.rows).push_back(std::move(row));
  }
  // R writes no heading above its row numbers.
  const auto is_one_wider = [&](const files::Row& row) {
    return row.size() == table.header.size() + 1 && parse_integer(row[0]);
  };
  if (has_header && table.image_column > 0 && std::ranges::all_of(table.rows, is_one_wider))
    table.header.cells.insert(table.header.cells.begin(), "");
  return skipped;
}

}  // namespace tarmill::shardtool::sources
