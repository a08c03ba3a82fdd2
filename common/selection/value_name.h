#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "common/shards/fields.h"

namespace tarmill::selection {

/// Names one value of each sample, by which samples can be selected.
struct ValueName {
  enum class Kind : std::uint8_t { key, label, class_name, member };

  Kind kind = Kind::key;
  shards::FieldChoice member;
  std::string json_name;  // Dotted. Empty for the member's own text.

  bool operator==(const ValueName&) const = default;

  /// Parses `key`, `label`, `class_name`, `FIELD` or `FIELD:NAME`. A field with one of the first
  /// three names takes a dot before it. Throws `UsageError`, which names no recipe key.
  [[nodiscard]] static ValueName parse(std::string_view text);
  /// The one spelling of this name.
  [[nodiscard]] std::string text() const;

  /// Whether the index alone does not tell the value.
  [[nodiscard]] bool is_in_member() const { return kind == Kind::member; }
};

}  // namespace tarmill::selection
