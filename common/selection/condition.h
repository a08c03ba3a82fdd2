#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "common/recipe/setting.h"
#include "common/selection/value_name.h"
#include "common/shards/json_member.h"

namespace tarmill::selection {

enum class Verdict : std::uint8_t { passes, fails, wrong_type };

/// The items of `in` or `not_in`. Text matches letter for letter, and a number by its value.
class Choices {
 public:
  explicit Choices(const recipe::Setting& setting);

  /// The item that a scalar equals; null if there is none.
  [[nodiscard]] const std::string* find(const shards::JsonValue& value) const;
  [[nodiscard]] const std::set<std::string>& items() const { return items_; }

 private:
  std::set<std::string> items_;
  std::map<std::string, std::string> by_spelling_;  // The items that are numbers, true or false.
};

/// One entry of `where`.
struct Condition {
  ValueName name;
  std::optional<long double> min;  // Wide enough for any 64-bit integer.
  std::optional<long double> max;
  std::optional<Choices> in;
  std::optional<Choices> not_in;
  bool not_empty = false;

  /// A value that is null or NaN passes only `not_in`.
  [[nodiscard]] Verdict judge(const shards::JsonValue& value) const;
  /// Such as `json:score: {min: 0.3}`.
  [[nodiscard]] std::string text() const;
};

/// Reads `where`, and sorts the conditions by name.
[[nodiscard]] std::vector<Condition> read_conditions(const recipe::Setting& where);

/// Parses `text`, and blames `setting` for any mistake.
[[nodiscard]] ValueName read_value_name(const recipe::Setting& setting, std::string_view text);

/// Whether a value is null or NaN, which is how pandas writes a missing one.
[[nodiscard]] bool is_missing(const shards::JsonValue& value);

}  // namespace tarmill::selection
