#pragma once

#include <string>
#include <utility>

#include "common/recipe/setting.h"

namespace tarmill {

/// The name in an entry such as `flip` or `{resize: {size: 256}}`.
[[nodiscard]] Value name_in(const Setting& entry, std::string_view expected);

/// The row of `table` that such an entry names, and the entry's options. `expected` says what an
/// entry looks like.
template <class Table>
[[nodiscard]] auto read_entry(const Setting& entry, const Table& table, std::string_view expected) {
  Value name = name_in(entry, expected);
  const auto row = Setting(name, entry.path()).row_of(table);
  if (entry.is_scalar()) entry.set({});  // `flip` is short for `{flip: {}}`.
  return std::pair(row, entry.key(name.text));
}

}  // namespace tarmill
