#pragma once

#include <cstdint>
#include <list>
#include <string>
#include <string_view>
#include <vector>

namespace tarmill::recipe {

/// A YAML tree that remembers where each part was written. Scalars stay text until a component
/// asks for a type, through `Setting`.
struct Value {
  enum class Kind : std::uint8_t { null, scalar, list, map };

  Kind kind = Kind::null;
  std::string key;            // The value's name, if its parent is a map.
  std::string text;           // A scalar's text.
  std::list<Value> children;  // A linked list, so that adding a key moves no other child.
  std::string origin;         // "recipe.yaml:12", "command line", or empty for a default.

  [[nodiscard]] static Value scalar(std::string text);

  [[nodiscard]] bool is_null() const { return kind == Kind::null; }

  /// The value at a dotted path below this map, or null.
  [[nodiscard]] const Value* find(std::string_view path) const;

  /// Puts `value` at a dotted path below this map, adding maps on the way.
  void put(std::string_view path, Value value);
};

/// The largest tree that is read, from a file or from the network.
inline constexpr int kMaxValueDepth = 32;
inline constexpr int kMaxValueNodes = 1'000'000;

/// Where two trees differ, as dotted paths. A list differs as a whole, and numbers are compared by
/// value, so that `5e6` equals `5_000_000`.
[[nodiscard]] std::vector<std::string> differences(const Value& a, const Value& b);

}  // namespace tarmill::recipe
