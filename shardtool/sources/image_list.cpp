#include "shardtool/sources/image_list.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <set>

#include "common/base/log.h"
#include "common/base/text.h"
#include "shardtool/files/text_file.h"

namespace tarmill::shardtool::sources {
namespace {

// Splits a line of the form `NAME LABEL` or `LABEL NAME`, where either part may itself hold spaces.
files::Row split_at_space(std::string_view line) {
  line = files::stripped(line);
  std::size_t cut =
      files::has_image_extension(line) ? line.find_first_of(" \t") : line.find_last_of(" \t");
  for (std::size_t at = 0; (at = line.find_first_of(" \t", at + 1)) != std::string_view::npos;) {
    if (files::has_image_extension(line.substr(0, at))) cut = at;
  }
  if (cut == std::string_view::npos) return {std::string(line)};
  return {std::string(files::stripped(line.substr(0, cut))),
          std::string(files::stripped(line.substr(cut)))};
}

struct Dialect {
  char delimiter = ',';
  bool has_stray_quotes = false;  // Some cells start with a quote that is part of their text.
};

// In order of preference.
constexpr auto kDialects = std::to_array<Dialect>(
    {{','}, {';'}, {'\t'}, {'|'}, {',', true}, {';', true}, {'\t', true}, {'|', true}, {' '}});

std::vector<files::Row> rows_of(std::string_view text, Dialect dialect) {
  if (dialect.has_stray_quotes) return files::split_table_verbatim(text, dialect.delimiter);
  if (dialect.delimiter != ' ') return files::split_table(text, dialect.delimiter);
  std::vector<files::Row> rows;
  for (const std::string_view line : split(text, "\n")) {
    if (!files::stripped(line).empty()) rows.push_back(split_at_space(line));
  }
  return rows;
}

/// The column that names the most images in some rows.
struct ImageColumn {
  std::size_t column = 0;
  std::size_t images_found = 0;
};

ImageColumn find_image_column(std::span<const files::Row> rows, const ImageFinder& finder,
                              std::size_t min_cells) {
  constexpr std::size_t kMaxColumns = 32;
  std::array<std::set<std::string>, kMaxColumns> found;
  for (const files::Row& row : rows) {
    if (row.size() < min_cells) continue;
    for (std::size_t column = 0; column < std::min(row.size(), kMaxColumns); ++column) {
      if (finder.find(row[column])) found[column].insert(row[column]);
    }
  }
  const auto* const best = std::ranges::max_element(found, {}, &std::set<std::string>::size);
  return {.column = static_cast<std::size_t>(best - found.begin()), .images_found = best->size()};
}

// The dialect that finds the most images in the first rows, and their column.
std::pair<Dialect, ImageColumn> find_dialect(std::string_view text, const ImageFinder& finder,
                                             bool may_be_one_column) {
  constexpr std::size_t kSampledBytes = 20'000;
  constexpr Dialect kOneColumn{'\n'};
  const std::string_view start = text.substr(0, text.find('\n', kSampledBytes));
  std::pair<Dialect, ImageColumn> best;
  for (const Dialect dialect : kDialects) {
    if (dialect.has_stray_quotes && !is_among('"', start)) continue;
    const ImageColumn images = find_image_column(rows_of(start, dialect), finder, 2);
    if (images.images_found > best.second.images_found) best = {dialect, images};
  }
  if (best.second.images_found > 0 || !may_be_one_column) return best;
  return {kOneColumn, find_image_column(rows_of(start, kOneColumn), finder, 1)};
}

// Sets the table's header and rows. Titles and comments may stand above the header, and comments
// and totals among the rows.
void fill_table(ListTable& table, std::vector<files::Row> rows, const ImageFinder& finder,
                const ColumnChooser& chooser) {
  const auto names_image = [&](const files::Row& row) {
    const std::string name(files::stripped(cell_of(row, table.image_column)));
    return (row.size() > 1 && files::has_image_extension(name) && !row[0].starts_with('#')) ||
           finder.find(name);
  };
  const auto first = std::ranges::find_if(rows, names_image);
  const auto find_header = [&](const auto& is_header) {
    return std::find_if(std::reverse_iterator(first), rows.rend(),
                        [&](const files::Row& row) { return row.size() > 1 && is_header(row); });
  };
  auto header = find_header(ColumnChooser::heads_labels_or_splits);
  if (header == rows.rend())
    header = find_header([&](const files::Row& row) { return chooser.heads_captions(row); });
  table.header = header == rows.rend() ? files::Row() : *header;
  rows.erase(rows.begin(), header == rows.rend() ? first : header.base());
  std::erase_if(rows, [&](const files::Row& row) {
    return row == table.header ||
           ((row.size() == 1 || row[0].starts_with('#')) && !names_image(row));
  });
  table.rows = std::move(rows);
}

[[noreturn]] void throw_unquoted_delimiter(const ListTable& table, const files::Row& row) {
  throw DataError(
      "{}: the row '{}' has more cells than {}. Put quotes round any cell that holds the "
      "delimiter.",
      table.name, fmt::join(row, " | "), table.header.empty() ? "others" : "the header");
}

void require_whole_labels(const ListTable& table, const ListColumns& columns) {
  if (table.header.empty() || columns.label != table.header.size() - 1) return;
  for (const files::Row& row : table.rows) {
    if (row.size() > table.header.size() && row.size() != table.rows.front().size())
      throw_unquoted_delimiter(table, row);
  }
}

// Whether a quote that opens `caption` was closed only in a later row, by that row's own quote.
bool has_swallowed_rows(std::string_view caption, char delimiter, std::size_t image_column) {
  const auto lines = split(caption, "\n");
  return std::any_of(lines.begin() + 1, lines.end(), [&](std::string_view line) {
    const auto cells = split(line, {&delimiter, 1});
    return cells.size() > std::max<std::size_t>(image_column, 1) &&
           files::has_image_extension(cells[image_column]);
  });
}

// A row with surplus cells has a caption that is cut short or is in another column. The row is
// refused, unless it is worth packing for its label alone.
void require_whole_captions(ListTable& table, std::size_t column, char delimiter, bool has_labels) {
  std::size_t width = table.header.empty() ? SIZE_MAX : table.header.size();
  for (const files::Row& row : table.rows) {
    if (table.header.empty() && row.size() > column) width = std::min(width, row.size());
  }
  for (files::Row& row : table.rows) {
    if (row.size() > width) {
      if (!has_labels) throw_unquoted_delimiter(table, row);
      row[column].clear();
    }
    if (has_swallowed_rows(cell_of(row, column), delimiter, table.image_column)) {
      throw DataError(
          "{}: the caption of '{}' opens a quote that runs on into other rows. Put quotes round "
          "the caption, and double those inside it.",
          table.name, cell_of(row, table.image_column));
    }
  }
}

ImageList list_of(const ListTable& table, const ListColumns& columns) {
  ImageList list{.has_labels = columns.label.has_value()};
  for (const files::Row& row : table.rows) {
    const auto word = [&](std::optional<std::size_t> column) {
      return std::string(files::stripped(cell_of(row, column)));
    };
    list.images.push_back({.name = word(table.image_column),
                           .label = word(columns.label),
                           .caption = std::string(cell_of(row, columns.caption)),
                           .split = lower_case(word(columns.split))});
  }
  return list;
}

std::optional<ImageList> read_delimited(const files::SourceFile& file, const ImageFinder& finder,
                                        ListEvidence evidence, ColumnChooser& chooser) {
  const files::DecodedText decoded = files::read_verbatim(file);
  const std::string text = files::with_unix_line_ends(decoded.text);
  const auto [dialect, images] = find_dialect(text, finder, evidence == ListEvidence::named);
  const std::size_t enough = evidence == ListEvidence::among_captions ? 2 : 1;
  if (images.images_found < enough) return std::nullopt;
  ListTable table{.name = file.where(), .image_column = images.column};
  fill_table(table, rows_of(text, dialect), finder, chooser);
  if (table.rows.empty()) return std::nullopt;
  const ListColumns columns = chooser.choose(table);
  require_whole_labels(table, columns);
  if (!columns.caption) return list_of(table, columns);

  if (!decoded.was_unicode) {
    log::warning("{}: is not UTF-8, and is read as Windows-1252. If it is not, save it as UTF-8.",
                 table.name);
  }
  if (const char delimiter = dialect.delimiter; delimiter != ' ') {
    // A caption in the last column can only end with its line, so it needs no quotes.
    const bool is_last = *columns.caption + 1 == table.header.size();
    fill_table(table,
               files::split_table_verbatim(decoded.text, delimiter,
                                           is_last ? table.header.size() : SIZE_MAX),
               finder, chooser);
    require_whole_captions(table, *columns.caption, delimiter, columns.label.has_value());
  }
  return list_of(table, columns);
}

std::optional<ImageList> read_json_lines(const files::SourceFile& file, const ImageFinder& finder,
                                         ColumnChooser& chooser) {
  constexpr std::size_t kSampledRows = 200;
  const std::string text = files::read_text(file);
  ListTable table{.name = file.where(), .is_json = true};
  const auto parse = [&](std::optional<std::size_t> exploded) {
    table.rows = files::split_json_lines(text, table.name, exploded);
    table.header = std::move(table.rows.front());
    table.rows.erase(table.rows.begin());
  };
  parse(std::nullopt);
  const ImageColumn images = find_image_column(
      std::span(table.rows).first(std::min(table.rows.size(), kSampledRows)), finder, 1);
  if (images.images_found == 0) return std::nullopt;
  table.image_column = images.column;
  const ListColumns columns = chooser.choose(table);
  const auto may_have_several_captions = [&](const files::Row& row) {
    return cell_of(row, columns.caption).starts_with('[');
  };
  if (std::ranges::any_of(table.rows, may_have_several_captions)) parse(columns.caption);
  return list_of(table, columns);
}

}  // namespace

bool is_json_lines(std::string_view filename) {
  const std::string name = lower_case(filename);
  return name.ends_with(".jsonl") || name.ends_with(".ndjson");
}

std::optional<ImageList> read_image_list(const files::SourceFile& file, const ImageFinder& finder,
                                         ListEvidence evidence, ColumnChooser& chooser) {
  return is_json_lines(file.filename()) ? read_json_lines(file, finder, chooser)
                                        : read_delimited(file, finder, evidence, chooser);
}

}  // namespace tarmill::shardtool::sources
