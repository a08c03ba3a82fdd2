#pragma once

#include <string>
#include <utility>

#include "common/augment/operation.h"
#include "common/recipe/setting.h"

/// Readers of the options that stages have in common.
namespace tarmill::augment {

/// Returns the name in an entry such as `flip` or `{resize: {size: 256}}`.
[[nodiscard]] recipe::Value name_in(const recipe::Setting& entry, std::string_view expected);

/// Returns the row of `table` that `entry` names, and the entry's options. `expected` describes a
/// valid entry, for the error message.
template <class Table>
[[nodiscard]] auto read_entry(const recipe::Setting& entry, const Table& table,
                              std::string_view expected) {
  recipe::Value name = name_in(entry, expected);
  const auto row = recipe::Setting(name, entry.path()).row_of(table);
  if (entry.is_scalar()) entry.set({});  // `flip` is short for `{flip: {}}`.
  return std::pair(row, entry.key(name.text));
}

/// Reads [low, high], which must lie within `allowed`.
[[nodiscard]] Interval read_interval(const recipe::Setting& setting, Interval allowed);
/// Reads [low, high], or one number for both ends.
[[nodiscard]] Interval read_value_or_interval(const recipe::Setting& setting, Interval allowed);
/// Reads [low, high], or one number d for [centre - d, centre + d], clipped below to `allowed`.
[[nodiscard]] Interval read_spread(const recipe::Setting& setting, double centre, Interval allowed);

/// Reads one level from 0 to 255, or [red, green, blue].
[[nodiscard]] image::Colour read_colour(const recipe::Setting& setting);

/// Takes a key out of the resolved recipe. Invalidates the settings of all the stage's keys.
void remove_option(const recipe::Setting& options, std::string_view name);

}  // namespace tarmill::augment
