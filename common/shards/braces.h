#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

namespace tarmill {

inline constexpr std::size_t kMaxShards = 1'000'000;
inline constexpr std::size_t kMaxPatternLength = 4096;

/// Expands `{08..11}`, `{3..1}`, `{0..6..3}`, `{a..c}` and `{x,y}` as Python `webdataset` does.
/// Ranges include both ends; `\{` is a literal brace. Throws `UsageError` on unbalanced braces and
/// past the limits above.
[[nodiscard]] std::vector<std::string> expand_braces(std::string_view pattern);

}  // namespace tarmill
