#include "shardtool/files/table.h"

#include <algorithm>
#include <utility>

#include "common/base/error.h"
#include "common/base/json.h"
#include "common/base/text.h"
#include "common/shards/json_member.h"

namespace tarmill::shardtool::files {
namespace {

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

// Consumes a row of `text`, and returns its cells as they are written, with any quotes.
std::vector<std::string_view> take_written_cells(std::string_view& text, char delimiter) {
  const std::string ends{delimiter, '\n', '\r'};
  std::vector<std::string_view> cells;
  for (bool has_more = true; has_more;) {
    const std::size_t end =
        quoted_length(text, ends).value_or(std::min(text.find_first_of(ends), text.size()));
    cells.push_back(text.substr(0, end));
    text.remove_prefix(end);
    has_more = delimiter != '\n' && text.starts_with(delimiter);
    text.remove_prefix(text.starts_with("\r\n") ? 2 : std::min<std::size_t>(text.size(), 1));
  }
  return cells;
}

std::size_t count_line_ends(std::string_view text) {
  std::size_t count = 0;
  for (std::size_t i = 0; i < text.size(); ++i)
    count += text[i] == '\n' || (text[i] == '\r' && !text.substr(i + 1).starts_with('\n')) ? 1 : 0;
  return count;
}

// Two quotes inside a quoted cell stand for one.
std::string unquoted(std::string_view written) {
  written = stripped(written);
  if (!quoted_length(written, "")) return std::string(written);
  return replaced(written.substr(1, written.size() - 2), "\"\"", "\"");
}

bool opens_a_quote(std::string_view written) {
  return stripped(written).starts_with('"') && std::ranges::count(written, '"') % 2 == 1;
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

std::vector<Row> split_table(std::string_view text, char delimiter, std::size_t max_cells) {
  std::vector<Row> rows;
  for (std::size_t line = 1; !text.empty();) {
    const std::string_view before = text;
    std::vector<std::string_view> cells = take_written_cells(text, delimiter);
    Row row{.line = line};
    line += count_line_ends(before.substr(0, before.size() - text.size()));
    while (!cells.empty() && stripped(unquoted(cells.back())).empty()) cells.pop_back();
    if (cells.empty()) continue;
    if (cells.size() > max_cells) {
      cells[max_cells - 1] = {cells[max_cells - 1].begin(), cells.back().end()};
      cells.resize(max_cells);
    }
    if (const auto open = std::ranges::find_if(cells, opens_a_quote); open != cells.end())
      row.open_quote = static_cast<std::uint32_t>(open - cells.begin());
    row.cells.resize(cells.size());
    std::ranges::transform(cells, row.cells.begin(), unquoted);
    rows.push_back(std::move(row));
  }
  return rows;
}

std::vector<Row> split_json_lines(std::string_view text, const std::string& name,
                                  std::optional<std::size_t> exploded) {
  std::vector<std::string> keys;
  std::vector<Row> rows(1);
  std::size_t number = 0;
  for (const std::string_view line : split(text, "\n")) {
    ++number;
    if (stripped(line).empty()) continue;
    const Json object = parse_object(line, name, number);
    Row row{.line = number};
    std::vector<std::string> items;
    for (const auto& [key, value] : object.items()) {
      const auto column = static_cast<std::size_t>(std::ranges::find(keys, key) - keys.begin());
      if (column == keys.size()) keys.push_back(key);
      row.cells.resize(keys.size());
      if (column == exploded && value.is_array()) {
        std::ranges::transform(value, std::back_inserter(items), json_cell);
      } else {
        row.cells[column] = json_cell(value);
      }
    }
    if (!exploded || items.empty()) {
      rows.push_back(std::move(row));
      continue;
    }
    for (std::string& item : items) rows.emplace_back(row).cells[*exploded] = std::move(item);
  }
  rows.front().cells = std::move(keys);
  return rows;
}

}  // namespace tarmill::shardtool::files
