#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <variant>

/// JSON as Python writes it into shards, where `NaN`, `Infinity` and `-Infinity` are numbers.
/// Nothing here builds a tree, which for a large member could take a hundred times its size.
namespace tarmill::shards {

struct JsonList {};
struct JsonObject {};
/// A scalar, or the start of a list or object. `std::monostate` is null.
using JsonValue =
    std::variant<std::monostate, bool, std::int64_t, double, std::string, JsonList, JsonObject>;

/// Where a value is in its document.
struct JsonPlace {
  std::string_view name;  // The keys that lead to it, joined by dots.
  int objects = 0;        // How many objects it is in.
  int lists = 0;          // How many lists it is in.
};

enum class JsonSyntax : std::uint8_t { invalid, standard, non_finite };

using JsonVisitor = std::function<void(const JsonPlace&, JsonValue&&)>;

/// Calls `visit` on each value in order, until the text ends or turns out to be invalid.
[[nodiscard]] JsonSyntax walk_json(std::string_view text, const JsonVisitor& visit);

/// Like `walk_json`, but throws `DataError`, which starts with "is", unless Python can parse
/// `text`.
void walk_valid_json(std::string_view text, const JsonVisitor& visit);

/// The value with that dotted name, which is null if there is none. Throws as `walk_valid_json`.
[[nodiscard]] JsonValue find_in_json(std::string_view text, std::string_view name);

/// `text` as standard JSON.
[[nodiscard]] std::string with_null_for_non_finite(std::string_view text);

/// The number that a value is, or that its text spells; empty if there is none.
[[nodiscard]] std::optional<double> as_real(const JsonValue& value);
[[nodiscard]] std::optional<std::int64_t> as_integer(const JsonValue& value);

/// The type of a value, for a message: "a list".
[[nodiscard]] std::string_view type_of(const JsonValue& value);

}  // namespace tarmill::shards
