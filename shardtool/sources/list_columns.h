#pragma once

#include <optional>
#include <string>
#include <vector>

#include "shardtool/files/table.h"
#include "shardtool/sources/source.h"

namespace tarmill::shardtool::sources {

/// The cells of a list, without its titles and comments.
struct ListTable {
  std::string name;              // The list's location, for messages.
  files::Row header;             // Empty if the list has none.
  std::vector<files::Row> rows;  // Not empty.
  std::size_t image_column = 0;  // The one that names the most images.
};

struct ListColumns {
  std::size_t image = 0;
  std::optional<std::size_t> label;
  std::optional<std::size_t> caption;
  std::optional<std::size_t> split;
  /// The only column that is neither the images nor the splits, if there is just one.
  std::optional<std::size_t> only_other;
  std::vector<std::size_t> unused;
};

[[nodiscard]] bool is_label_heading(std::string_view heading);

/// Whether `row` has a heading that is known, or that the options give.
[[nodiscard]] bool has_known_heading(const files::Row& row, const SourceOptions& options);

/// The columns that the options or the headings name. Throws `UsageError` if the options name one
/// that is missing.
[[nodiscard]] ListColumns find_columns(const ListTable& table, const SourceOptions& options);

/// Its heading in quotes, or else its number from 1.
[[nodiscard]] std::string describe_column(const ListTable& table, std::size_t column);

}  // namespace tarmill::shardtool::sources
