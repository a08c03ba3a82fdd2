#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace tarmill::shards {

/// A field with this extension counts as the field without it, once it is gunzipped.
inline constexpr std::string_view kGzipExtension = ".gz";

/// Which member of a sample is meant: the first of some fields that the sample has.
struct FieldChoice {
  std::string fields;  // With `;` between them. Empty means any image that we can decode.

  auto operator<=>(const FieldChoice&) const = default;

  /// Parses `jpg;png`. Throws `UsageError`, which names no recipe key, if a part cannot be a field.
  [[nodiscard]] static FieldChoice parse(std::string_view text);

  /// The precedence of `field`, where the lowest is used; empty if it is not among the choices.
  [[nodiscard]] std::optional<int> precedence(std::string_view field) const;
  /// Whether `field` is among the choices letter for letter, and not only once it is gunzipped.
  [[nodiscard]] bool names(std::string_view field) const {
    return precedence(field).value_or(1) % 2 == 0;
  }
};

/// What `auto` means for a sample's image and label. Empty means the usual fields.
struct Fields {
  FieldChoice image;
  std::string label;  // A field that holds a number, or `FIELD:KEY` for a key of a JSON object.

  /// A value for `label` that no field can have: samples then need no label, and all get label 0.
  static constexpr std::string_view kNoLabel = "/";

  bool operator==(const Fields&) const = default;

  /// Parses the user's choices, where `auto` means the usual fields. Throws `UsageError`, which
  /// names no recipe key, if a choice cannot be a field.
  [[nodiscard]] static Fields parse(std::string_view image, std::string_view label);

  /// The fields as an index stores them; empty for the usual ones.
  [[nodiscard]] std::string text() const {
    return *this == Fields() ? "" : image.fields + "\n" + label;
  }

  struct LabelSource {
    int precedence = 0;         // The lowest is tried first.
    std::string_view json_key;  // Empty if the member is the number itself.
    bool needs_rules_2 = false;
  };
  /// How to read a label from `field`; empty if that field holds no label.
  [[nodiscard]] std::optional<LabelSource> label_source(std::string_view field) const;
};

/// `field` without a gzip extension.
[[nodiscard]] std::string_view unpacked_field(std::string_view field);
/// What follows the last dot of the unpacked field: `json` for `meta.json.gz`.
[[nodiscard]] std::string_view format_of_field(std::string_view field);

}  // namespace tarmill::shards
