#pragma once

#include <optional>
#include <string>

#include "common/recipe/setting.h"
#include "common/shards/members.h"
#include "loader/outputs/output.h"

namespace tarmill::loader::outputs {

/// Reads a field, or several with `;` between them.
[[nodiscard]] shards::FieldChoice read_field_choice(const recipe::Setting& setting);

/// Where an output takes its value from: a member, or a name inside a member that is JSON.
class MemberSource {
 public:
  struct Rules {
    std::uint64_t limit = shards::kMaxTextBytes;
    bool takes_json_name = false;
    bool keeps_named_gzip = false;  // Whether naming `txt.gz`, and not `txt`, gives gzipped bytes.
  };

  /// Reads `options`, which are `{KIND: FIELD[:NAME], default: …}` and the `further_keys` with
  /// their defaults.
  MemberSource(const recipe::Setting& options, std::string_view kind, Rules rules,
               std::string_view further_keys = "");

  [[nodiscard]] const shards::FieldChoice& choice() const { return choice_; }
  [[nodiscard]] const std::optional<std::string>& json_name() const { return json_name_; }
  [[nodiscard]] bool has_default() const { return has_default_; }

  void add_needs(shards::Needs& needs) const { needs.add(choice_, !has_default_); }
  void locate(read::EncodedSample& sample) const;

  /// Returns `parse(content, field)`, which is an optional that is empty if the JSON name is
  /// absent. The result is empty if the default applies. A `DataError` from `parse`, which must
  /// start with a verb, makes the sample bad.
  template <class Parse>
  [[nodiscard]] auto read(const Row& row, Workspace& workspace, const Parse& parse) const
      -> decltype(parse(ByteView(), "")) {
    const auto member = StoredMember::find(*row.encoded, choice_);
    if (!member) return std::nullopt;
    const ByteView bytes = content(*member, row, workspace);
    try {
      auto value = parse(bytes, member->field());
      if (!value && !has_default_) throw DataError("has no '{}'", json_name_.value_or(""));
      return value;
    } catch (const DataError& error) {
      throw BadMember("its {} {}", member->field(), error.what());
    }
  }

  /// The value at the JSON name, or else the member's text. Empty if that is null or absent.
  [[nodiscard]] std::optional<shards::JsonValue> value_in(ByteView content) const;
  /// Throws the `DataError` for a `value` from `value_in` that is not `wanted`.
  [[noreturn]] void throw_wrong_value(const shards::JsonValue& value,
                                      std::string_view wanted) const;

 private:
  [[nodiscard]] ByteView content(const StoredMember& member, const Row& row,
                                 Workspace& workspace) const;

  Rules rules_;
  bool has_default_;
  shards::FieldChoice choice_;
  std::optional<std::string> json_name_;
};

}  // namespace tarmill::loader::outputs
