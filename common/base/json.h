#pragma once

#include <nlohmann/json.hpp>
#include <string>

namespace tarmill {

/// Keeps keys in the order given, so that output reads well and is the same on every run.
using Json = nlohmann::ordered_json;

/// Serialises `json`. File names need not be UTF-8, so stray bytes become U+FFFD and never throw.
[[nodiscard]] inline std::string to_text(const Json& json, int indent = -1) {
  return json.dump(indent, ' ', false, Json::error_handler_t::replace);
}

/// The JSON library has the validator: dropping stray bytes and replacing them differ if any exist.
[[nodiscard]] inline bool is_utf8(const Json& text) {
  return text.dump(-1, ' ', false, Json::error_handler_t::ignore) == to_text(text);
}

}  // namespace tarmill
