#include "common/shards/members.h"

#include <algorithm>
#include <array>

#include "common/base/json.h"
#include "common/base/text.h"
#include "common/shards/index.h"

namespace tarmill {

std::optional<MemberName> split_member_name(std::string_view name) {
  const std::string_view top = name.substr(0, name.find('/'));
  if (top.size() >= 4 && top.starts_with("__") && top.ends_with("__")) return std::nullopt;
  const std::size_t last_part = name.rfind('/') + 1;  // 0 when there is no slash.
  const std::size_t dot = name.find('.', last_part);
  if (dot == std::string_view::npos || dot == last_part) return std::nullopt;
  return MemberName{.key = name.substr(0, dot), .field = lower_case(name.substr(dot + 1))};
}

std::optional<int> picture_precedence(std::string_view field) {
  constexpr std::array<std::string_view, 4> kEndings{"jpg", "jpeg", "png", "webp"};
  const std::size_t last_part = field.rfind('.') + 1;
  const auto* const ending = std::ranges::find(kEndings, field.substr(last_part));
  if (ending == kEndings.end()) return std::nullopt;
  return static_cast<int>(ending - kEndings.begin() + (last_part == 0 ? 0 : std::ssize(kEndings)));
}

std::optional<std::uint32_t> parse_label(std::string_view text) {
  const auto label = parse_integer(trimmed(text));
  if (!label || *label < 0 || *label > kMaxLabel) return std::nullopt;
  return static_cast<std::uint32_t>(*label);
}

std::optional<std::string> label_in_json(std::string_view text) {
  const auto json = nlohmann::json::parse(text, nullptr, /*allow_exceptions=*/false);
  const auto label = json.find("label");
  if (label == json.end()) return std::nullopt;
  return label->is_number_integer() ? label->dump() : "";
}

}  // namespace tarmill
