#include "common/recipe/setting.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <utility>

#include "common/base/error.h"
#include "common/base/text.h"
#include "common/recipe/familiar_keys.h"
#include "common/recipe/yaml.h"

namespace tarmill::recipe {

Setting::Setting(Value& value, std::string path) : value_(&value), path_(std::move(path)) {}

void Setting::declare(std::string_view defaults) const {
  const Value known = parse_yaml(defaults);
  require_map(known.children.empty() ? "" : known.children.front().key);
  std::vector<std::string_view> names;
  for (const Value& entry : known.children) names.push_back(entry.key);

  for (Value& given : value_->children) {
    if (std::ranges::find(names, given.key) == names.end()) {
      const std::string_view familiar_hint = hint_for_familiar_key(given.key);
      const std::string hint =
          familiar_hint.empty() ? did_you_mean(given.key, names) : " " + std::string(familiar_hint);
      child(given).refuse(
          fmt::format("unknown key.{} The keys here are: {}.", hint, fmt::join(names, ", ")));
    }
  }

  // Put the keys in the declared order, so that equal recipes are saved as equal text.
  std::list<Value> ordered;
  for (const Value& entry : known.children) {
    const auto given = std::ranges::find(value_->children, entry.key, &Value::key);
    if (given == value_->children.end()) {
      ordered.push_back(entry);
    } else {
      ordered.splice(ordered.end(), value_->children, given);
    }
  }
  value_->children.swap(ordered);
}

Setting Setting::key(std::string_view name, std::string_view fallback) const {
  require_map(name);
  if (value_->find(name) == nullptr) value_->put(name, parse_yaml(fallback));
  return child(*std::ranges::find(value_->children, name, &Value::key));
}

std::int64_t Setting::integer(std::int64_t min, std::int64_t max) const {
  auto whole = parse_integer(value_->text);
  if (const auto real = parse_number(value_->text);
      !whole && real && *real == std::floor(*real) && std::abs(*real) < 0x1p63) {
    whole = static_cast<std::int64_t>(*real);
  }
  if (!whole || *whole < min || *whole > max) {
    expected(fmt::format("a whole number from {} to {}", min, max));
  }
  return *whole;
}

int Setting::small_integer(int min, int max) const { return static_cast<int>(integer(min, max)); }

std::optional<int> Setting::integer_or_auto(int min, int max) const {
  if (is("auto")) return std::nullopt;
  return small_integer(min, max);
}

double Setting::number(double min, double max) const {
  const auto real = parse_number(value_->text);
  if (!real || *real < min || *real > max) {
    expected(max == kAnyNumber ? fmt::format("a number, {} or more", min)
                               : fmt::format("a number from {} to {}", min, max));
  }
  return *real;
}

bool Setting::boolean() const {
  const std::string word = lower_case(value_->text);
  const bool yes = word == "true" || word == "yes" || word == "on";
  if (!yes && word != "false" && word != "no" && word != "off") expected("true or false");
  value_->text = yes ? "true" : "false";
  return yes;
}

const std::string& Setting::text() const {
  if (!is_scalar() || value_->text.empty()) expected("text");
  return value_->text;
}

std::vector<Setting> Setting::items(std::optional<std::size_t> count) const {
  if (!is_list() || (count && value_->children.size() != *count)) {
    expected(count ? fmt::format("a list of {} values", *count) : "a list");
  }
  std::vector<Setting> result;
  for (Value& item : value_->children) {
    result.emplace_back(item, fmt::format("{}[{}]", path_, result.size()));
  }
  return result;
}

std::vector<Setting> Setting::entries() const {
  require_map("");
  std::vector<Setting> result;
  for (Value& entry : value_->children) result.push_back(child(entry));
  return result;
}

std::vector<Setting> Setting::as_list() const {
  if (is_null()) return {};
  return is_list() ? items() : std::vector{*this};
}

std::size_t Setting::choice(std::span<const std::string_view> names) const {
  const std::string& name = text();
  const auto found = std::ranges::find(names, name);
  if (found != names.end()) return static_cast<std::size_t>(found - names.begin());
  refuse(fmt::format("'{}' is unknown.{} Choose from: {}.", name, did_you_mean(name, names),
                     fmt::join(names, ", ")));
}

void Setting::set(Value value) const {
  value.key = value_->key;
  value.origin = value_->origin;
  *value_ = std::move(value);
}

void Setting::refuse(std::string_view why) const {
  throw UsageError("{}{}{}: {}", value_->origin, value_->origin.empty() ? "" : ": ",
                   path_.empty() ? "the recipe" : path_, why);
}

void Setting::expected(std::string_view what) const {
  constexpr std::size_t kMaxShown = 80;
  refuse(fmt::format("expected {}, but found {}.", what,
                     to_inline_yaml(*value_).substr(0, kMaxShown)));
}

void Setting::require_map(std::string_view first_key) const {
  if (is_null()) value_->kind = Value::Kind::map;
  if (value_->kind == Value::Kind::map) return;
  if (first_key.empty() || path_.empty()) expected("keys with values");
  expected(fmt::format("keys with values, such as {}.{}", path_, first_key));
}

Setting Setting::child(Value& value) const {
  return Setting(value, path_.empty() ? value.key : fmt::format("{}.{}", path_, value.key));
}

}  // namespace tarmill::recipe
