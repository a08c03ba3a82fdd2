#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "common/base/bytes.h"
#include "common/shards/fields.h"
#include "common/shards/tar_reader.h"

/// How a label is written, in the member of a shard and in the cell of a list alike.
namespace tarmill::shards {

/// The whole number that `text` spells. Spreadsheets and data frames also write 3 as `3.0`, `3,0`
/// or `3e+00`.
[[nodiscard]] std::optional<std::int64_t> parse_whole_number(std::string_view text);

/// Whether `text` is how some program writes a missing value, such as `NaN` or `#N/A`.
[[nodiscard]] bool is_missing_value(std::string_view text);

/// The label that `text` is; empty unless it is a whole number from 0 to `kMaxLabel`.
[[nodiscard]] std::optional<std::uint32_t> parse_label(std::string_view text);

struct LabelText {
  std::string text;       // In UTF-8. Empty for a value that is neither a number nor a string.
  bool is_plain = false;  // Whether it was stored as bare digits, as label rules 1 require.
};

/// The label that is all of `content`, in any encoding that `decode_text` reads.
[[nodiscard]] LabelText label_in_text(ByteView content);

/// The top-level `key` of a JSON object; empty if it has none.
[[nodiscard]] std::optional<LabelText> label_in_json(std::string_view text, std::string_view key);

/// The label in a member of that field: all of it, or else its `json_key`. Empty if the key is
/// absent.
[[nodiscard]] std::optional<LabelText> label_in_member(ByteView stored, std::string_view field,
                                                       std::string_view json_key);

/// Reads from `tar` the label of a sample with these `members`, whose names are only their fields.
/// Empty if it has none.
[[nodiscard]] std::string read_label_text(const storage::Object& tar, const Fields& fields,
                                          std::span<const TarMember> members);

}  // namespace tarmill::shards
