#pragma once

#include "shardtool/files/table.h"
#include "tests/fuzz/parsers.h"

namespace tarmill {

/// Reads `bytes` as each kind of list, and returns whether they are JSON Lines. Throws
/// `std::logic_error` if an invariant broke.
inline bool take_table(ByteView bytes) {
  namespace files = shardtool::files;
  const std::string_view text = text_of(bytes);
  for (const files::Row& row : files::split_table(text, ','))
    require(!row.empty(), "empty rows are left out");
  for (const files::Row& row : files::split_table_verbatim(text, ',', 2))
    require(row.size() == 1 || row.size() == 2, "the last cell takes the surplus");
  try {
    const std::vector<files::Row> rows = files::split_json_lines(text, "list", 0);
    for (const files::Row& row : rows)
      require(row.size() <= rows.front().size(), "every cell has a key");
    return true;
  } catch (const DataError&) {
    return false;
  }
}

}  // namespace tarmill
