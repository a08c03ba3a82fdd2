#include "common/shards/label_text.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <map>

#include "common/base/encoding.h"
#include "common/base/text.h"
#include "common/shards/json_member.h"
#include "common/shards/members.h"

namespace tarmill::shards {
namespace {

LabelText label_from(const JsonValue& value) {
  if (const auto* const whole = std::get_if<std::int64_t>(&value))
    return {.text = std::to_string(*whole), .is_plain = true};
  if (const auto* const real = std::get_if<double>(&value)) return {fmt::to_string(*real)};
  const auto* const text = std::get_if<std::string>(&value);
  return {text == nullptr ? "" : std::string(stripped(*text))};
}

}  // namespace

std::optional<std::int64_t> parse_whole_number(std::string_view text) {
  constexpr double kLargestExact = 0x1p53;
  if (const auto whole = parse_integer(text)) return whole;
  const bool has_decimal_comma = text.ends_with(",0") || text.ends_with(",00");
  const auto number =
      parse_number(has_decimal_comma ? replaced(text, ",", ".") : std::string(text));
  if (!number || *number != std::floor(*number) || std::abs(*number) > kLargestExact)
    return std::nullopt;
  return static_cast<std::int64_t>(*number);
}

bool is_missing_value(std::string_view text) {
  constexpr auto kBlanks = std::to_array<std::string_view>(
      {"", "-", "?", "#n/a", "n/a", "nan", "-nan", "null", "<na>", "\\n"});
  return std::ranges::find(kBlanks, lower_case(text)) != kBlanks.end();
}

std::optional<std::uint32_t> parse_label(std::string_view text) {
  const auto label = parse_whole_number(text);
  if (!label || *label < 0 || *label > kMaxLabel) return std::nullopt;
  return static_cast<std::uint32_t>(*label);
}

LabelText label_in_text(ByteView content) {
  const std::string_view text = trimmed(text_of(content));
  if (parse_integer(text)) return {.text = std::string(text), .is_plain = true};
  // Two bytes with a NUL are more likely a binary number than a digit in UTF-16.
  if (content.size() == 2 && is_among('\0', text)) return {};
  try {
    return {std::string(stripped(decode_text(content).text))};
  } catch (const DataError&) {
    return {};
  }
}

std::optional<LabelText> label_in_json(std::string_view text, std::string_view key) {
  // Most JSON in shards has no label. Unless an escape may hide the key, a search shows that.
  if (text.find(key) == std::string_view::npos && text.find('\\') == std::string_view::npos)
    return std::nullopt;
  std::optional<LabelText> label;
  const JsonSyntax syntax = walk_json(text, [&](const JsonPlace& place, JsonValue&& value) {
    if (place.objects == 1 && place.lists == 0 && place.name == key) label = label_from(value);
  });
  if (!label || syntax == JsonSyntax::invalid) return std::nullopt;
  label->is_plain = label->is_plain && syntax == JsonSyntax::standard;
  return label;
}

std::optional<LabelText> label_in_member(ByteView stored, std::string_view field,
                                         std::string_view json_key) {
  try {
    Bytes unpacked;
    const ByteView content = content_of(stored, field, kMaxTextBytes, unpacked);
    return json_key.empty() ? label_in_text(content) : label_in_json(text_of(content), json_key);
  } catch (const DataError&) {
    return LabelText();
  }
}

std::string read_label_text(const storage::Object& tar, const Fields& fields,
                            std::span<const TarMember> members) {
  std::map<int, std::string> by_precedence;
  for (const TarMember& member : members) {
    const std::string field = lower_case(member.name);
    const auto source = fields.label_source(field);
    if (!source || member.size > kMaxTextBytes) continue;
    Bytes stored(member.size);
    tar.read(member.offset, stored, {});
    if (auto label = label_in_member(stored, field, source->json_key))
      by_precedence.emplace(source->precedence, std::move(label->text));
  }
  return by_precedence.empty() ? "" : by_precedence.begin()->second;
}

}  // namespace tarmill::shards
