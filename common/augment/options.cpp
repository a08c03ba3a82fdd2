#include "common/augment/options.h"

namespace tarmill::augment {

recipe::Value name_in(const recipe::Setting& entry, std::string_view expected) {
  const recipe::Value& given = entry.value();
  if (!entry.is_scalar() &&
      (given.kind != recipe::Value::Kind::map || given.children.size() != 1)) {
    entry.expected(expected);
  }
  return {.kind = recipe::Value::Kind::scalar,
          .text = entry.is_scalar() ? entry.text() : given.children.front().key,
          .origin = given.origin};
}

Interval read_interval(const recipe::Setting& setting, Interval allowed) {
  const auto ends = setting.items(2);
  const double low = ends[0].number(allowed.low, allowed.high);
  return {.low = low, .high = ends[1].number(low, allowed.high)};
}

Interval read_value_or_interval(const recipe::Setting& setting, Interval allowed) {
  if (setting.is_list()) return read_interval(setting, allowed);
  const double value = setting.number(allowed.low, allowed.high);
  return {.low = value, .high = value};
}

Interval read_spread(const recipe::Setting& setting, double centre, Interval allowed) {
  if (setting.is_list()) return read_interval(setting, allowed);
  const double spread = setting.number(0, allowed.high - centre);
  return {.low = std::max(centre - spread, allowed.low), .high = centre + spread};
}

image::Colour read_colour(const recipe::Setting& setting) {
  const auto given =
      setting.is_list() ? setting.items(image::kChannels) : std::vector(image::kChannels, setting);
  image::Colour colour{};
  std::ranges::transform(given, colour.begin(), [](const recipe::Setting& level) {
    return static_cast<std::uint8_t>(level.integer(0, 255));
  });
  return colour;
}

void remove_option(const recipe::Setting& options, std::string_view name) {
  recipe::Value rest = options.value();
  rest.children.remove_if([name](const recipe::Value& option) { return option.key == name; });
  options.set(std::move(rest));
}

}  // namespace tarmill::augment
