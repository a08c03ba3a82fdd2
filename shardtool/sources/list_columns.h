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
  files::Row header;             // Empty if the list has no heading that is known.
  std::vector<files::Row> rows;  // Not empty.
  std::size_t image_column = 0;
  bool is_json = false;  // JSON names its values, so no column's use is guessed.
};

struct ListColumns {
  std::optional<std::size_t> label;
  std::optional<std::size_t> caption;
  std::optional<std::size_t> split;
};

/// Empty if there is no such column, or the row ends before it.
[[nodiscard]] std::string_view cell_of(const files::Row& row, std::optional<std::size_t> column);

/// Decides what the columns of a source's lists hold: by the options, by the headings, or else by a
/// guess, which it logs. The first list's guess holds for the others, so that all splits agree.
class ColumnChooser {
 public:
  explicit ColumnChooser(SourceOptions options) : options_(std::move(options)) {}

  [[nodiscard]] static bool heads_labels_or_splits(const files::Row& row);
  [[nodiscard]] bool heads_captions(const files::Row& row) const;

  /// Throws `DataError` if several columns could be the labels, and `UsageError` if the column that
  /// the options name is missing.
  [[nodiscard]] ListColumns choose(const ListTable& table);

 private:
  enum class Use : std::uint8_t { labels, captions, both };

  void assign_only_column(const ListTable& table, std::size_t column, ListColumns& columns);
  [[nodiscard]] Use guess_use(const ListTable& table, std::size_t column,
                              bool has_caption_heading) const;

  const SourceOptions options_;
  // The use of the only column besides the images, with and without a heading such as `text`.
  std::optional<Use> headed_use_;
  std::optional<Use> unheaded_use_;
};

}  // namespace tarmill::shardtool::sources
