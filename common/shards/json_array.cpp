#include "common/shards/json_array.h"

#include <algorithm>

#include "common/shards/members.h"

namespace tarmill::shards {
namespace {

/// Takes the values of nested lists in order.
class ArrayBuilder {
 public:
  /// `depth` is the number of lists that `value` is in.
  void add(std::size_t depth, const JsonValue& value) {
    if (depth > 0) ++lengths_.at(depth - 1).back();
    if (std::holds_alternative<JsonList>(value)) {
      if (depth >= NumberArray::kMaxRank)
        throw DataError("holds an array of over {} dimensions", NumberArray::kMaxRank);
      grow_to(lengths_, depth + 1);
      lengths_[depth].push_back(0);
      return;
    }
    const auto* const whole = std::get_if<std::int64_t>(&value);
    const auto* const real = std::get_if<double>(&value);
    if (depth == 0 || (whole == nullptr && real == nullptr))
      throw DataError("has {} where a list of numbers should be", type_of(value));
    if (whole != nullptr) wholes_.push_back(*whole);
    reals_.push_back(whole != nullptr ? static_cast<float>(*whole) : static_cast<float>(*real));
    shallowest_number_ = std::min(shallowest_number_, depth);
  }

  [[nodiscard]] NumberArray finish() const {
    const bool is_whole = wholes_.size() == reals_.size();
    const ByteView data = is_whole ? bytes_of<std::int64_t>(wholes_) : bytes_of<float>(reals_);
    NumberArray array{.kind = is_whole ? 'i' : 'f',
                      .item_bytes = is_whole ? 8 : 4,
                      .data = {data.begin(), data.end()}};
    for (const auto& lengths : lengths_) {
      if (shallowest_number_ < lengths_.size() ||
          std::ranges::min(lengths) != std::ranges::max(lengths)) {
        throw DataError("has lists of different lengths in one array");
      }
      array.shape.push_back(lengths.front());
    }
    return array;
  }

 private:
  std::vector<std::vector<std::int64_t>> lengths_;  // The length of each list, by its depth.
  std::size_t shallowest_number_ = NumberArray::kMaxRank;
  std::vector<std::int64_t> wholes_;
  std::vector<float> reals_;
};

}  // namespace

std::optional<NumberArray> array_in_json(std::string_view text,
                                         const std::optional<std::string>& name) {
  if (text.size() > kMaxTextBytes)
    throw DataError("is over the limit of {} MiB", kMaxTextBytes >> 20U);
  std::optional<ArrayBuilder> builder;
  bool is_within = false;
  walk_valid_json(text, [&](const JsonPlace& place, JsonValue&& value) {
    if (place.lists == 0) {
      is_within = !name || (place.objects > 0 && place.name == *name);
      if (is_within) builder.emplace();
      if (is_within && name && std::holds_alternative<std::monostate>(value)) builder.reset();
    }
    if (is_within && builder) builder->add(static_cast<std::size_t>(place.lists), value);
  });
  return builder ? std::optional(builder->finish()) : std::nullopt;
}

}  // namespace tarmill::shards
