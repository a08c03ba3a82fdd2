#include "common/augment/timm_config.h"

#include <fmt/format.h>

#include <set>

#include "common/augment/operation.h"
#include "common/base/text.h"

namespace tarmill::augment {
namespace {

// The largest magnitude at which every operation is within `magnitudes_of` its kind.
constexpr int kMaxTimmMagnitude = 100;

}  // namespace

TimmConfig read_timm_config(const recipe::Setting& setting) {
  const std::vector<std::string_view> fields = split(setting.text(), "-");
  if (fields.front() != "rand") {
    setting.expected("a config of timm's RandAugment, such as rand-m9-mstd0.5-inc1");
  }
  TimmConfig config;
  std::set<std::string_view> seen;
  for (const std::string_view field : std::span(fields).subspan(1)) {
    const std::string_view name = field.substr(0, field.find_first_of("0123456789"));
    recipe::Value digits{.kind = recipe::Value::Kind::scalar,
                         .text = std::string(field.substr(name.size())),
                         .origin = setting.value().origin};
    const recipe::Setting value(digits, fmt::format("{}, field {}", setting.path(), name));
    if (name == "m") {
      config.magnitude = value.small_integer(0, kMaxTimmMagnitude);
    } else if (name == "mstd") {
      config.magnitude_std = value.number(0);
    } else if (name == "mmax") {
      config.magnitude_max = value.small_integer(1, kMaxTimmMagnitude);
    } else if (name == "n") {
      config.layers = value.small_integer(0, Operations::kCapacity);
    } else if (name == "p") {
      config.chance = value.number(0, 1);
    } else if (name == "inc") {
      if (!value.is("1"))
        value.refuse("timm reads even inc0 as inc1. Write inc1, or leave it out.");
      config.increasing = true;
    } else {
      setting.refuse(fmt::format(
          "the field '{}' is not supported. The fields are m, mstd, mmax, n, p and inc, each "
          "followed by a number.",
          printable(field)));
    }
    if (!seen.insert(name).second) value.refuse("it is given twice. Keep one.");
  }
  return config;
}

}  // namespace tarmill::augment
