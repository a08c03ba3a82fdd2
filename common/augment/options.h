#pragma once

#include <string>
#include <utility>

#include "common/augment/operation.h"
#include "common/image/taps.h"
#include "common/recipe/setting.h"

/// Readers of the options that stages have in common.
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

/// [low, high], within `allowed`.
[[nodiscard]] Interval read_interval(const Setting& setting, Interval allowed);
/// The same, or one number for both ends.
[[nodiscard]] Interval read_value_or_interval(const Setting& setting, Interval allowed);
/// The same, or how far to go from `centre` either way, but not below what is allowed.
[[nodiscard]] Interval read_spread(const Setting& setting, double centre, Interval allowed);

/// One level from 0 to 255, or [red, green, blue].
[[nodiscard]] Colour read_colour(const Setting& setting);

[[nodiscard]] Filter read_filter(const Setting& setting);

}  // namespace tarmill
