#include "common/selection/value_range.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <vector>

#include "common/base/text.h"
#include "common/selection/condition.h"
#include "common/selection/values.h"

namespace tarmill::selection {
namespace {

constexpr std::size_t kExamplesShown = 5;
constexpr std::size_t kExampleLength = 40;

}  // namespace

void ValueRange::add(const shards::JsonValue& value) {
  if (is_missing(value)) return;
  ++present_;
  if (const auto* const text = std::get_if<std::string>(&value)) {
    add_example(*text);
  } else if (std::holds_alternative<bool>(value)) {
    add_example(spelling_of(value).value_or(""));
  } else if (const auto number = shards::as_real(value)) {
    min_ = std::min(min_, *number);
    max_ = std::max(max_, *number);
  } else {
    has_opaque_ = true;
  }
}

void ValueRange::add(const ValueRange& other) {
  present_ += other.present_;
  min_ = std::min(min_, other.min_);
  max_ = std::max(max_, other.max_);
  for (const std::string& text : other.examples_) add_example(text);
  has_opaque_ = has_opaque_ || other.has_opaque_;
}

// One more is kept than is shown, to tell whether there are others.
void ValueRange::add_example(const std::string& text) {
  if (examples_.size() > kExamplesShown && text >= *examples_.rbegin()) return;
  examples_.insert(text);
  if (examples_.size() > kExamplesShown + 1) examples_.erase(std::prev(examples_.end()));
}

std::string ValueRange::text() const {
  std::vector<std::string> parts;
  if (min_ <= max_) parts.push_back(fmt::format("{} to {}", min_, max_));
  std::size_t shown = 0;
  for (const std::string& example : examples_) {
    parts.push_back(++shown > kExamplesShown
                        ? "others"
                        : fmt::format("'{:.{}}'", printable(example), kExampleLength));
  }
  if (has_opaque_) parts.emplace_back("lists, objects or long texts");
  return parts.empty() ? "no value" : fmt::to_string(fmt::join(parts, ", "));
}

}  // namespace tarmill::selection
