#include "common/shards/json_member.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <deque>
#include <limits>
#include <vector>

#include "common/base/error.h"
#include "common/base/json.h"
#include "common/base/text.h"

namespace tarmill::shards {
namespace {

struct Constant {
  std::string_view name;
  std::optional<double> number;
};

constexpr auto kConstants = std::to_array<Constant>({
    {"null", std::nullopt},
    {"NaN", std::numeric_limits<double>::quiet_NaN()},
    {"Infinity", std::numeric_limits<double>::infinity()},
    {"-Infinity", -std::numeric_limits<double>::infinity()},
});

/// A document with `null` in place of each number that the JSON library would refuse.
struct Standardised {
  std::string text;
  std::deque<const Constant*> nulls;  // What each null of `text` stands for, in order.
};

Standardised standardised(std::string_view text) {
  Standardised result;
  for (bool in_string = false; !text.empty();) {
    const auto* const constant = std::ranges::find_if(kConstants, [&](const Constant& known) {
      return !in_string && text.starts_with(known.name);
    });
    if (constant != kConstants.end()) {
      result.text += "null";
      result.nulls.push_back(constant);
      text.remove_prefix(constant->name.size());
      continue;
    }
    const std::string_view next = text.substr(0, in_string && text.front() == '\\' ? 2 : 1);
    in_string = in_string != (next == "\"");
    result.text += next;
    text.remove_prefix(next.size());
  }
  return result;
}

class Walker final : public Json::json_sax_t {
 public:
  Walker(const JsonVisitor& visit, std::deque<const Constant*> nulls)
      : visit_(visit), nulls_(std::move(nulls)) {}

  [[nodiscard]] JsonSyntax syntax() const { return syntax_; }

  bool null() override {
    if (nulls_.empty()) return report({});
    const std::optional<double> number = nulls_.front()->number;
    nulls_.pop_front();
    if (!number) return report({});
    syntax_ = JsonSyntax::non_finite;
    return report(*number);
  }
  bool boolean(bool value) override { return report(value); }
  bool number_integer(number_integer_t number) override { return report(number); }
  bool number_unsigned(number_unsigned_t number) override {
    return std::in_range<std::int64_t>(number) ? report(static_cast<std::int64_t>(number))
                                               : report(static_cast<double>(number));
  }
  bool number_float(number_float_t number, const string_t& /*text*/) override {
    return report(number);
  }
  bool string(string_t& text) override { return report(std::move(text)); }
  bool binary(binary_t& /*bytes*/) override { return false; }

  bool start_object(std::size_t /*size*/) override {
    report(JsonObject());
    name_sizes_.push_back(name_.size());
    return true;
  }
  bool key(string_t& key) override {
    name_.resize(name_sizes_.back());
    name_.append(name_sizes_.size() > 1 ? "." : "").append(key);
    return true;
  }
  bool end_object() override {
    name_.resize(name_sizes_.back());
    name_sizes_.pop_back();
    return true;
  }
  bool start_array(std::size_t /*size*/) override {
    report(JsonList());
    ++lists_;
    return true;
  }
  bool end_array() override { return --lists_ >= 0; }

  bool parse_error(std::size_t /*offset*/, const std::string& /*token*/,
                   const Json::exception& /*error*/) override {
    syntax_ = JsonSyntax::invalid;
    return false;
  }

 private:
  bool report(JsonValue value) {
    visit_({.name = name_, .objects = static_cast<int>(name_sizes_.size()), .lists = lists_},
           std::move(value));
    return true;
  }

  const JsonVisitor& visit_;
  std::deque<const Constant*> nulls_;
  JsonSyntax syntax_ = JsonSyntax::standard;
  std::string name_;
  std::vector<std::size_t> name_sizes_;  // The size of each open object's own name.
  int lists_ = 0;
};

}  // namespace

JsonSyntax walk_json(std::string_view text, const JsonVisitor& visit) {
  const auto has = [&](std::string_view word) { return text.find(word) != std::string_view::npos; };
  Standardised standard;
  if (has("NaN") || has("Infinity")) {
    standard = standardised(text);
    text = standard.text;
  }
  Walker walker(visit, std::move(standard.nulls));
  Json::sax_parse(text, &walker);
  return walker.syntax();
}

void walk_valid_json(std::string_view text, const JsonVisitor& visit) {
  // Python's parser recurses, and the JSON library takes a zero byte for the end.
  constexpr int kMaxDepth = 200;
  const auto visit_if_shallow = [&](const JsonPlace& place, JsonValue&& value) {
    if (place.objects + place.lists > kMaxDepth)
      throw DataError("is nested over {} deep", kMaxDepth);
    visit(place, std::move(value));
  };
  if (text.find('\0') != std::string_view::npos ||
      walk_json(text, visit_if_shallow) == JsonSyntax::invalid) {
    throw DataError("is not valid JSON");
  }
}

JsonValue find_in_json(std::string_view text, std::string_view name) {
  JsonValue found;
  walk_valid_json(text, [&](const JsonPlace& place, JsonValue&& value) {
    if (place.lists == 0 && place.name == name) found = std::move(value);
  });
  return found;
}

std::string with_null_for_non_finite(std::string_view text) { return standardised(text).text; }

std::optional<double> as_real(const JsonValue& value) {
  if (const auto* const real = std::get_if<double>(&value)) return *real;
  if (const auto* const whole = std::get_if<std::int64_t>(&value)) return *whole;
  if (const auto* const flag = std::get_if<bool>(&value)) return *flag;
  const auto* const text = std::get_if<std::string>(&value);
  if (text == nullptr) return std::nullopt;
  if (lower_case(trimmed(*text)) == "nan") return std::numeric_limits<double>::quiet_NaN();
  return parse_number(trimmed(*text));
}

std::optional<std::int64_t> as_integer(const JsonValue& value) {
  if (const auto* const whole = std::get_if<std::int64_t>(&value)) return *whole;
  if (const auto* const text = std::get_if<std::string>(&value)) {
    if (const auto whole = parse_integer(trimmed(*text))) return whole;
  }
  // Beyond 2^53, a double may not be the number that was written.
  const auto real = as_real(value);
  if (!real || *real != std::floor(*real) || std::abs(*real) > 0x1p53) return std::nullopt;
  return static_cast<std::int64_t>(*real);
}

std::string_view type_of(const JsonValue& value) {
  constexpr std::array<std::string_view, std::variant_size_v<JsonValue>> kNames{
      "null", "true or false", "a whole number", "a number", "text", "a list", "an object"};
  return kNames.at(value.index());
}

}  // namespace tarmill::shards
