#include "common/selection/condition.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>

#include "common/base/text.h"
#include "common/recipe/yaml.h"
#include "common/selection/values.h"

namespace tarmill::selection {
namespace {

std::optional<long double> exact_number(const shards::JsonValue& value) {
  if (const auto whole = shards::as_integer(value)) return *whole;
  const auto real = shards::as_real(value);
  return real && !std::isnan(*real) ? std::optional<long double>(*real) : std::nullopt;
}

std::optional<long double> read_bound(const recipe::Setting& setting) {
  if (setting.is_null()) return std::nullopt;
  const auto bound = exact_number(setting.value().text);
  if (!bound) setting.expected("a number");
  return bound;
}

std::string bound_text(long double bound) {
  const auto real = static_cast<double>(bound);
  return real == bound ? fmt::to_string(real) : fmt::format("{:.0f}", bound);
}

std::string choices_text(const Choices& choices) {
  recipe::Value list{.kind = recipe::Value::Kind::list};
  for (const std::string& item : choices.items())
    list.children.push_back(recipe::Value::scalar(item));
  return recipe::to_inline_yaml(list);
}

Condition read_condition(const recipe::Setting& setting) {
  constexpr std::string_view kWanted =
      "a condition with min, max, in, not_in or not_empty, such as {in: [en, de]}";
  if (setting.value().kind != recipe::Value::Kind::map || setting.value().children.empty())
    setting.expected(kWanted);
  for (const recipe::Setting& entry : setting.entries()) {
    if (entry.is_null()) entry.expected("a value");
  }
  setting.declare("{min: null, max: null, in: null, not_in: null, not_empty: null}");
  Condition condition{.name = read_value_name(setting, setting.value().key),
                      .min = read_bound(setting.key("min")),
                      .max = read_bound(setting.key("max"))};
  if (!setting.key("in").is_null()) condition.in.emplace(setting.key("in"));
  if (!setting.key("not_in").is_null()) condition.not_in.emplace(setting.key("not_in"));
  if (const recipe::Setting not_empty = setting.key("not_empty"); !not_empty.is_null()) {
    condition.not_empty = not_empty.boolean();
    if (!condition.not_empty)
      not_empty.refuse("can only be true. Leave it out, or for empty text write in: [\"\"].");
  }
  return condition;
}

}  // namespace

Choices::Choices(const recipe::Setting& setting) {
  for (const recipe::Setting& item : setting.as_list()) {
    if (!item.is_scalar()) item.expected("text or a number");
    const std::string& text = *items_.insert(item.value().text).first;
    std::optional<std::string> spelling = lower_case(text);
    if (const auto whole = parse_integer(text)) {
      spelling = spelling_of(*whole);
    } else if (const auto real = parse_number(text)) {
      spelling = spelling_of(*real);
    }
    by_spelling_.emplace(spelling.value_or(text), text);
  }
}

const std::string* Choices::find(const shards::JsonValue& value) const {
  if (const auto* const text = std::get_if<std::string>(&value)) {
    const auto item = items_.find(*text);
    return item == items_.end() ? nullptr : &*item;
  }
  const auto spelling = spelling_of(value);
  const auto item = spelling ? by_spelling_.find(*spelling) : by_spelling_.end();
  return item == by_spelling_.end() ? nullptr : &item->second;
}

Verdict Condition::judge(const shards::JsonValue& value) const {
  const auto verdict = [](bool holds) { return holds ? Verdict::passes : Verdict::fails; };
  if (is_missing(value)) return verdict(!min && !max && !in && !not_empty);
  if ((in || not_in) && std::holds_alternative<shards::JsonObject>(value))
    return Verdict::wrong_type;
  if (min || max) {
    const auto number = exact_number(value);
    if (!number) return Verdict::wrong_type;
    if (*number < min.value_or(*number) || *number > max.value_or(*number)) return Verdict::fails;
  }
  const auto* const text = std::get_if<std::string>(&value);
  return verdict((!in || in->find(value) != nullptr) &&
                 (!not_in || not_in->find(value) == nullptr) &&
                 (!not_empty || text == nullptr || !trimmed(*text).empty()));
}

std::string Condition::text() const {
  std::vector<std::string> keys;
  if (min) keys.push_back("min: " + bound_text(*min));
  if (max) keys.push_back("max: " + bound_text(*max));
  if (in) keys.push_back("in: " + choices_text(*in));
  if (not_in) keys.push_back("not_in: " + choices_text(*not_in));
  if (not_empty) keys.emplace_back("not_empty: true");
  return fmt::format("{}: {{{}}}", name.text(), fmt::join(keys, ", "));
}

std::vector<Condition> read_conditions(const recipe::Setting& where) {
  constexpr std::size_t kMaxConditions = 64;
  if (where.is_null()) return {};
  if (where.value().kind != recipe::Value::Kind::map ||
      where.value().children.size() > kMaxConditions) {
    where.expected(fmt::format("up to {} conditions, such as {{\"json:score\": {{min: 0.3}}}}",
                               kMaxConditions));
  }
  std::vector<Condition> conditions;
  std::ranges::transform(where.entries(), std::back_inserter(conditions), read_condition);
  std::ranges::sort(conditions, {}, &Condition::text);
  return conditions;
}

ValueName read_value_name(const recipe::Setting& setting, std::string_view text) {
  try {
    return ValueName::parse(text);
  } catch (const UsageError& error) {
    setting.refuse(fmt::format("{}.", error.what()));
  }
}

bool is_missing(const shards::JsonValue& value) {
  const auto* const real = std::get_if<double>(&value);
  return real != nullptr ? std::isnan(*real) : std::holds_alternative<std::monostate>(value);
}

}  // namespace tarmill::selection
