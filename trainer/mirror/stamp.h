#pragma once

#include <compare>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace tarmill::trainer::mirror {

/// What the name of every file in a mirror begins with. No stamp is used twice in a subfolder, so
/// nothing is ever overwritten, and names sort as their stamps do.
struct Stamp {
  std::int64_t term = 0;     // Rises each time that the lease changes hands.
  std::uint64_t writer = 0;  // Random, so that it ranks two writers that chose the same term.
  std::int64_t serial = 0;

  auto operator<=>(const Stamp&) const = default;

  [[nodiscard]] std::string text() const;
  /// Empty unless `name` is a file name that begins with a stamp.
  [[nodiscard]] static std::optional<Stamp> of(std::string_view name);
};

}  // namespace tarmill::trainer::mirror
