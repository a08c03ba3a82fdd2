#include "shardtool/files/table.h"

#include <algorithm>
#include <utility>

#include "common/base/error.h"
#include "common/base/json.h"
#include "common/base/text.h"
#include "common/shards/json_member.h"
#include "shardtool/files/text_file.h"

namespace tarmill::shardtool::files {
namespace {

// Consumes the quoted cell that starts `text`, and returns its contents. Two quotes stand for one.
std::string take_quoted(std::string_view& text) {
  std::string cell;
  do {
    const std::size_t close = std::min(text.find('"', 1), text.size());
    cell += text.substr(1, close - 1);
    text.remove_prefix(std::min(close + 1, text.size()));
    if (text.starts_with('"')) cell += '"';
  } while (text.starts_with('"'));
  return cell;
}

// The length of the cell that starts `text`, if quotes enclose all of it but for spaces.
std::optional<std::size_t> quoted_length(std::string_view text, std::string_view ends) {
  std::size_t at = text.find_first_not_of(' ');
  if (at == std::string_view::npos || text[at] != '"') return std::nullopt;
  while (at < text.size() && text[at] == '"') {
    at = text.find('"', at + 1);
    if (at++ == std::string_view::npos) return std::nullopt;
  }
  at = std::min(text.find_first_not_of(' ', at), text.size());
  return at == text.size() || is_among(text[at], ends) ? std::optional(at) : std::nullopt;
}

// Consumes a line of `text`, and returns its cells as they are written, with any quotes.
std::vector<std::string_view> take_written_cells(std::string_view& text, char delimiter) {
  const std::string ends{delimiter, '\n', '\r'};
  std::vector<std::string_view> cells;
  for (bool has_more = true; has_more;) {
    const std::size_t end =
        quoted_length(text, ends).value_or(std::min(text.find_first_of(ends), text.size()));
    cells.push_back(text.substr(0, end));
    has_more = end < text.size() && text[end] == delimiter;
    text.remove_prefix(std::min(end + 1, text.size()));
  }
  return cells;
}

std::string unquoted(std::string_view written) {
  written = stripped(written);
  return quoted_length(written, "") ? take_quoted(written) : std::string(written);
}

Json parse_object(std::string_view line, const std::string& name, std::size_t number) {
  // Printing a value recurses, so its depth is bounded.
  constexpr int kMaxDepth = 64;
  const auto is_shallow = [](int depth, Json::parse_event_t, Json&) { return depth <= kMaxDepth; };
  Json object =
      Json::parse(shards::with_null_for_non_finite(line), is_shallow, /*allow_exceptions=*/false);
  if (object.is_object()) return object;
  throw DataError("{}: line {} is not a JSON object. Write one whole object on each line.", name,
                  number);
}

std::string json_cell(const Json& value) {
  if (value.is_null()) return "";
  return value.is_string() ? value.get<std::string>() : to_text(value);
}

}  // namespace

std::vector<Row> split_table(std::string_view text, char delimiter) {
  const std::string ends{delimiter, '\n'};
  std::vector<Row> rows;
  for (Row row; !text.empty() || !row.empty();) {
    text.remove_prefix(std::min(text.find_first_not_of(' '), text.size()));
    std::string cell = text.starts_with('"') ? take_quoted(text) : "";
    const std::size_t end = std::min(text.find_first_of(ends), text.size());
    cell += text.substr(0, end);
    row.emplace_back(stripped(cell));
    const bool ends_row = end == text.size() || text[end] == '\n';
    text.remove_prefix(std::min(end + 1, text.size()));
    if (!ends_row) continue;
    while (!row.empty() && row.back().empty()) row.pop_back();
    if (!row.empty()) rows.push_back(std::exchange(row, {}));
  }
  return rows;
}

std::vector<Row> split_table_verbatim(std::string_view text, char delimiter,
                                      std::size_t max_cells) {
  std::vector<Row> rows;
  while (!text.empty()) {
    std::vector<std::string_view> cells = take_written_cells(text, delimiter);
    while (!cells.empty() && unquoted(cells.back()).empty()) cells.pop_back();
    if (cells.empty()) continue;
    if (cells.size() > max_cells) {
      cells[max_cells - 1] = {cells[max_cells - 1].begin(), cells.back().end()};
      cells.resize(max_cells);
    }
    std::ranges::transform(cells, std::back_inserter(rows.emplace_back()), unquoted);
  }
  return rows;
}

std::vector<Row> split_json_lines(std::string_view text, const std::string& name,
                                  std::optional<std::size_t> exploded) {
  Row keys;
  std::vector<Row> rows(1);
  std::size_t number = 0;
  for (const std::string_view line : split(text, "\n")) {
    ++number;
    if (stripped(line).empty()) continue;
    const Json object = parse_object(line, name, number);
    Row row;
    Row items;
    for (const auto& [key, value] : object.items()) {
      const auto column = static_cast<std::size_t>(std::ranges::find(keys, key) - keys.begin());
      if (column == keys.size()) keys.push_back(key);
      row.resize(keys.size());
      if (column == exploded && value.is_array()) {
        std::ranges::transform(value, std::back_inserter(items), json_cell);
      } else {
        row[column] = json_cell(value);
      }
    }
    if (!exploded || items.empty()) {
      rows.push_back(std::move(row));
      continue;
    }
    for (std::string& item : items) rows.emplace_back(row)[*exploded] = std::move(item);
  }
  rows.front() = std::move(keys);
  return rows;
}

}  // namespace tarmill::shardtool::files
