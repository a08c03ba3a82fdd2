#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace tarmill {

/// `text` with control characters spelt as `\xNN`, so that a file's name cannot break a line or
/// a column, or steer a terminal.
[[nodiscard]] std::string printable(std::string_view text);

/// Accepts ASCII letters and digits only, whatever the locale.
[[nodiscard]] constexpr bool is_alphanumeric(char c) {
  return (c >= '0' && c <= '9') || (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z');
}

[[nodiscard]] constexpr bool is_among(char c, std::string_view characters) {
  return characters.find(c) != std::string_view::npos;
}

[[nodiscard]] constexpr std::string_view without_byte_order_mark(std::string_view text) {
  return text.substr(text.starts_with("\xEF\xBB\xBF") ? 3 : 0);
}

[[nodiscard]] std::string replaced(std::string_view text, std::string_view from,
                                   std::string_view to);
[[nodiscard]] std::string lower_case(std::string_view text);
[[nodiscard]] std::string_view trimmed(std::string_view text);
/// Like `trimmed`, but no-break and zero-width spaces go too, which pasted text often has.
[[nodiscard]] std::string_view stripped(std::string_view text);
[[nodiscard]] std::vector<std::string_view> split(std::string_view text, std::string_view at);

/// The whole of `text` as a decimal integer, with an optional sign and `_` between digits; empty
/// if it is not one.
[[nodiscard]] std::optional<std::int64_t> parse_integer(std::string_view text);

/// The whole of `text` as a finite number: `0.1`, `5e6`, `1_000`. Empty if it is not one.
[[nodiscard]] std::optional<double> parse_number(std::string_view text);

/// Parses what `format_hash` wrote; empty for any other text.
[[nodiscard]] std::optional<std::uint64_t> parse_hash(std::string_view text);

/// The question " Did you mean 'x'?", if one of the `known` words is close to `word`; else empty.
[[nodiscard]] std::string did_you_mean(std::string_view word,
                                       std::span<const std::string_view> known);

[[nodiscard]] std::string format_count(std::int64_t count);                     // 1,281,167
[[nodiscard]] std::string count_of(std::int64_t count, std::string_view noun);  // 2 shards
[[nodiscard]] std::string format_bytes(std::uint64_t bytes);                    // 1.4 GB
[[nodiscard]] std::string format_duration(double seconds);                      // 3h05min
[[nodiscard]] std::string format_hash(std::uint64_t hash);  // Sixteen hexadecimal digits.

}  // namespace tarmill
