#pragma once

#include <algorithm>
#include <array>
#include <optional>
#include <string_view>

#include "common/base/text.h"

namespace tarmill::image {

/// A file extension of a format that we decode.
struct Extension {
  std::string_view name;   // Without the dot.
  std::string_view field;  // The WebDataset field in which `shardtool pack` stores the format.
  int precedence = 0;      // If a sample has several images, the lowest precedence wins.
};

/// Netpbm files rank far below the rest, even below a field such as `left.jpg`, so that a sample
/// has the same image under all label rules.
inline constexpr int kNetpbmPrecedence = 100;

/// The extensions, in the order in which they are tried on a name that lacks one. Upper case is
/// listed where cameras and published datasets use it.
inline constexpr auto kExtensions = std::to_array<Extension>({
    {"jpg", "jpg", 0},
    {"png", "png", 2},
    {"jpeg", "jpg", 1},
    {"JPEG", "jpg", 1},
    {"JPG", "jpg", 0},
    {"webp", "webp", 3},
    {"ppm", "ppm", kNetpbmPrecedence},
    {"pgm", "pgm", kNetpbmPrecedence + 1},
});

/// Returns the extension of `filename`, matched in any case. Empty if it is not in `kExtensions`.
[[nodiscard]] inline std::optional<Extension> extension_of(std::string_view filename) {
  const std::size_t dot = filename.rfind('.');
  if (dot == std::string_view::npos) return std::nullopt;
  const auto* const found =
      std::ranges::find(kExtensions, lower_case(filename.substr(dot + 1)), &Extension::name);
  return found == kExtensions.end() ? std::nullopt : std::optional(*found);
}

}  // namespace tarmill::image
