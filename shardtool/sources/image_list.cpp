#include "shardtool/sources/image_list.h"

#include <fmt/ranges.h>

#include <algorithm>

#include "common/base/log.h"
#include "common/base/text.h"
#include "shardtool/files/text_file.h"
#include "shardtool/sources/list_faults.h"
#include "shardtool/sources/list_table.h"

namespace tarmill::shardtool::sources {
namespace {

ImageList list_of(const ListTable& table, const ListColumns& columns) {
  ImageList list{.columns = "images from column " + describe_column(table, columns.image),
                 .has_labels = columns.label.has_value()};
  for (const auto& [use, column] : {std::pair("labels", columns.label),
                                    {"captions", columns.caption},
                                    {"splits", columns.split}}) {
    if (column) list.columns += fmt::format(", {} from {}", use, describe_column(table, *column));
  }
  if (!columns.label && !columns.unused.empty()) {
    std::vector<std::string> names(columns.unused.size());
    std::ranges::transform(columns.unused, names.begin(),
                           [&](std::size_t column) { return describe_column(table, column); });
    log::warning("{}: these columns are not packed: {}. --label-column or --captions takes one.",
                 table.name, fmt::join(names, ", "));
  }
  list.images.reserve(table.rows.size());
  for (const files::Row& row : table.rows) {
    list.images.push_back({.name = std::string(stripped(row[columns.image])),
                           .label = std::string(stripped(row[columns.label])),
                           .caption = std::string(row[columns.caption]),
                           .split = std::string(stripped(row[columns.split])),
                           .line = row.line});
  }
  return list;
}

[[noreturn]] void throw_unclear_labels(const ListTable& table) {
  const files::Row& widest = *std::ranges::max_element(table.rows, {}, &files::Row::size);
  throw DataError(
      "{}: cannot tell which column has the labels, in rows such as '{}'. Give it the heading "
      "'label', or add --label-column COLUMN, and put quotes round any cell that holds the "
      "delimiter. If there are no labels, add --captions COLUMN or --classes none.",
      line_of(table.name, widest.line), fmt::join(widest.cells, " | "));
}

std::optional<ImageList> read_delimited(const files::SourceFile& file, const ImageFinder& finder,
                                        ListEvidence evidence, const SourceOptions& options,
                                        WarningCounts& warnings) {
  const DecodedText decoded = files::read_text(file, options.encoding);
  const auto [delimiter, image_column, images_found] = find_dialect(decoded.text, finder);
  if (images_found < (evidence == ListEvidence::among_captions ? 2U : 1U) ||
      (delimiter == kNoDelimiter && evidence != ListEvidence::named)) {
    return std::nullopt;
  }
  ListTable table{.name = file.where(), .image_column = image_column};
  const auto skipped = fill_table(table, rows_of(decoded.text, delimiter), finder, options);
  if (table.rows.empty()) return std::nullopt;
  ListColumns columns = find_columns(table, options);
  if (evidence == ListEvidence::among_classes && !columns.label) return std::nullopt;
  files::announce_encoding(file, decoded, "name its encoding with --encoding");
  for (const files::Row& row : skipped) {
    if (row.line == 1 && table.header.size() == 0) {
      log::info("{}: '{}' is taken for a header", line_of(table.name, 1),
                fmt::join(row.cells, " | "));
    } else {
      warnings.note("skipped as titles or comments", line_of(table.name, row.line), "line");
    }
  }
  // A caption in the last column can only end with its line, so it needs no quotes.
  if (columns.caption && *columns.caption + 1 == table.header.size() && delimiter != ' ') {
    fill_table(table, rows_of(decoded.text, delimiter, table.header.size()), finder, options);
    columns = find_columns(table, options);
  }
  const bool lacks_labels =
      options.takes_labels() && !columns.label && options.columns.caption.empty();
  if (lacks_labels && !columns.caption) columns.label = columns.only_other;
  check_rows(table, columns, delimiter, finder, warnings);
  if (lacks_labels && !columns.label && !columns.caption && !columns.unused.empty())
    throw_unclear_labels(table);
  ImageList list = list_of(table, columns);
  list.may_be_other_kind = lacks_labels && columns.only_other && options.takes_captions;
  return list;
}

std::optional<ImageList> read_json_lines(const files::SourceFile& file, const ImageFinder& finder,
                                         ListEvidence evidence, const SourceOptions& options) {
  constexpr std::size_t kSampledRows = 200;
  const DecodedText decoded = files::read_text(file, options.encoding);
  const std::string text = files::with_unix_line_ends(decoded.text);
  ListTable table{.name = file.where()};
  const auto parse = [&](std::optional<std::size_t> exploded) {
    table.rows = files::split_json_lines(text, table.name, exploded);
    table.header = std::move(table.rows.front());
    table.rows.erase(table.rows.begin());
  };
  parse(std::nullopt);
  const Dialect found = find_image_column(
      std::span(table.rows).first(std::min(table.rows.size(), kSampledRows)), finder, 1);
  if (found.images_found == 0) return std::nullopt;
  table.image_column = found.image_column;
  const ListColumns columns = find_columns(table, options);
  if (evidence == ListEvidence::among_classes && !columns.label) return std::nullopt;
  files::announce_encoding(file, decoded, "name its encoding with --encoding");
  const auto has_array_in = [](std::optional<std::size_t> column) {
    return [column](const files::Row& row) { return row[column].starts_with('['); };
  };
  if (const auto row = std::ranges::find_if(table.rows, has_array_in(columns.label));
      row != table.rows.end() && options.label_separator.empty()) {
    throw DataError(
        "{}: the label is a list. Add --multi-label , to pack such lists, or --classes none, or "
        "choose another value with --label-column.",
        line_of(table.name, row->line));
  }
  if (std::ranges::any_of(table.rows, has_array_in(columns.caption))) parse(columns.caption);
  return list_of(table, columns);
}

}  // namespace

bool is_json_lines(std::string_view filename) {
  const std::string name = lower_case(filename);
  return name.ends_with(".jsonl") || name.ends_with(".ndjson");
}

std::optional<ImageList> read_image_list(const files::SourceFile& file, const ImageFinder& finder,
                                         ListEvidence evidence, const SourceOptions& options,
                                         WarningCounts& warnings) {
  return is_json_lines(file.filename()) ? read_json_lines(file, finder, evidence, options)
                                        : read_delimited(file, finder, evidence, options, warnings);
}

}  // namespace tarmill::shardtool::sources
