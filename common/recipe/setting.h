#pragma once

#include <cstdint>
#include <limits>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "common/recipe/value.h"

namespace tarmill::recipe {

/// One node of a recipe, with typed getters. Every getter throws a `UsageError` that gives the
/// line, the key and what was expected.
///
/// Reading a section writes its defaults into the tree, so once every component has read its own,
/// the tree is the resolved recipe. The tree must outlive the setting.
class Setting {
 public:
  static constexpr double kAnyNumber = std::numeric_limits<double>::max();

  explicit Setting(Value& value, std::string path = "");

  /// States this section's keys, as a YAML map of their defaults, and refuses any other.
  void declare(std::string_view defaults) const;

  /// A key of this section. If it is absent, it is added with the YAML value `fallback`.
  [[nodiscard]] Setting key(std::string_view name, std::string_view fallback = "null") const;

  [[nodiscard]] bool is_null() const { return value_->is_null(); }
  [[nodiscard]] bool is_list() const { return value_->kind == Value::Kind::list; }
  [[nodiscard]] bool is_scalar() const { return value_->kind == Value::Kind::scalar; }
  [[nodiscard]] bool is(std::string_view word) const { return is_scalar() && value_->text == word; }

  /// The getters of numbers accept `min` to `max`, both included.
  [[nodiscard]] std::int64_t integer(std::int64_t min, std::int64_t max) const;
  [[nodiscard]] int small_integer(int min, int max) const;
  [[nodiscard]] std::optional<int> integer_or_auto(int min, int max) const;
  [[nodiscard]] double number(double min, double max = kAnyNumber) const;
  [[nodiscard]] bool boolean() const;
  [[nodiscard]] const std::string& text() const;
  /// The items of this list. If `count` is given, there must be exactly that many.
  [[nodiscard]] std::vector<Setting> items(std::optional<std::size_t> count = {}) const;

  /// The values of this map, whose keys the user chooses. Each key is in `value().key`.
  [[nodiscard]] std::vector<Setting> entries() const;

  /// The items of a list, none for `null`, and else this one value.
  [[nodiscard]] std::vector<Setting> as_list() const;
  /// The index of this value in `names`.
  [[nodiscard]] std::size_t choice(std::span<const std::string_view> names) const;

  /// The row of `table` whose `name` equals this value.
  template <class Table>
  [[nodiscard]] auto row_of(const Table& table) const {
    std::vector<std::string_view> names;
    names.reserve(table.size());
    for (const auto& row : table) names.push_back(row.name);
    return table[choice(names)];
  }

  void set(Value value) const;
  /// Sets the value to `text` if it is `auto`.
  void resolve_auto(const std::string& text) const {
    if (is("auto")) value_->text = text;
  }

  /// Throws a `UsageError` that gives the origin and the key of this value, then `why`.
  [[noreturn]] void refuse(std::string_view why) const;
  /// Refuses with "expected `what`, but found …".
  [[noreturn]] void expected(std::string_view what) const;

  [[nodiscard]] const Value& value() const { return *value_; }
  [[nodiscard]] const std::string& path() const { return path_; }

 private:
  void require_map(std::string_view first_key) const;
  [[nodiscard]] Setting child(Value& value) const;

  Value* value_;
  std::string path_;
};

}  // namespace tarmill::recipe
