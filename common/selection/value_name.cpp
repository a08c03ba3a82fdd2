#include "common/selection/value_name.h"

#include <algorithm>
#include <array>

#include "common/base/error.h"

namespace tarmill::selection {
namespace {

// In the order of `ValueName::Kind`.
constexpr auto kIndexedValues = std::to_array<std::string_view>({"key", "label", "class_name"});

}  // namespace

ValueName ValueName::parse(std::string_view text) {
  if (const auto* const known = std::ranges::find(kIndexedValues, text);
      known != kIndexedValues.end()) {
    return {.kind = static_cast<Kind>(known - kIndexedValues.begin())};
  }
  const std::size_t colon = text.find(':');
  ValueName name{.kind = Kind::member, .member = shards::FieldChoice::parse(text.substr(0, colon))};
  if (colon == std::string_view::npos) return name;
  name.json_name = text.substr(colon + 1);
  if (name.json_name.empty())
    throw UsageError("expected a name after the colon, such as json:score");
  return name;
}

std::string ValueName::text() const {
  if (!is_in_member()) return std::string(kIndexedValues[static_cast<std::size_t>(kind)]);
  if (!json_name.empty()) return member.fields + ":" + json_name;
  return (std::ranges::count(kIndexedValues, member.fields) > 0 ? "." : "") + member.fields;
}

}  // namespace tarmill::selection
