#include "trainer/mirror/stamp.h"

#include <fmt/format.h>

#include "common/base/text.h"

namespace tarmill::trainer::mirror {

std::string Stamp::text() const {
  return fmt::format("{:09}-{}-{:013}", term, format_hash(writer), serial);
}

std::optional<Stamp> Stamp::of(std::string_view name) {
  const auto parts = split(name, "-");
  if (parts.size() < 3 || is_among('/', name)) return std::nullopt;
  const Stamp stamp{.term = parse_integer(parts[0]).value_or(0),
                    .writer = parse_hash(parts[1]).value_or(0),
                    .serial = parse_integer(parts[2]).value_or(0)};
  return name.starts_with(stamp.text()) ? std::optional(stamp) : std::nullopt;
}

}  // namespace tarmill::trainer::mirror
