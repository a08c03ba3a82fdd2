#include "common/selection/values.h"

#include <algorithm>
#include <utility>

#include "common/base/hash.h"
#include "common/base/text.h"
#include "common/shards/members.h"

namespace tarmill::selection {
namespace {

using shards::JsonValue;
using shards::MemberRecord;

JsonValue text_value(std::string_view text) {
  return text.size() > kMaxValueBytes ? JsonValue(shards::JsonObject()) : std::string(text);
}

// The value of a name whose member is too large to be worth reading; empty if it must be read.
std::optional<JsonValue> value_by_size(const ValueName& name, const shards::ShardIndex& index,
                                       const MemberRecord& member) {
  if (!name.json_name.empty())
    return member.size > shards::kMaxTextBytes ? std::optional(JsonValue()) : std::nullopt;
  const bool is_gzipped = index.field_of(member).ends_with(shards::kGzipExtension);
  if (member.size > (is_gzipped ? shards::kMaxTextBytes : kMaxValueBytes))
    return shards::JsonObject();
  return std::nullopt;
}

void find_names_in_json(std::string_view text, std::span<const ValueName> names,
                        std::span<JsonValue> values) {
  std::vector<std::size_t> just_opened;  // The names whose list or object has shown no value yet.
  int opened_depth = 0;
  shards::walk_valid_json(text, [&](const shards::JsonPlace& place, JsonValue&& value) {
    const int depth = place.objects + place.lists;
    for (const std::size_t i : std::exchange(just_opened, {})) {
      if (depth > opened_depth) values[i] = shards::JsonObject();
    }
    for (std::size_t i = 0; i < names.size() && place.lists == 0; ++i) {
      if (names[i].json_name.empty() || names[i].json_name != place.name) continue;
      if (const auto* const string = std::get_if<std::string>(&value)) {
        values[i] = text_value(*string);
      } else if (std::holds_alternative<shards::JsonList>(value) ||
                 std::holds_alternative<shards::JsonObject>(value)) {
        values[i] = std::string();
        just_opened.push_back(i);
        opened_depth = depth;
      } else {
        values[i] = value;
      }
    }
  });
}

// What each name would be if `stored` were its member. A JSON document is parsed once for all.
std::vector<JsonValue> values_in(ByteView stored, std::string_view field,
                                 std::span<const ValueName> names) {
  std::vector<JsonValue> values(names.size());
  const auto reads_json = [&](const ValueName& name) {
    return !name.json_name.empty() && name.member.precedence(field);
  };
  Bytes unpacked;
  std::string_view text;
  try {
    text = text_of(shards::content_of(stored, field, shards::kMaxTextBytes, unpacked));
    if (std::ranges::any_of(names, reads_json)) find_names_in_json(text, names, values);
  } catch (const DataError&) {
    std::ranges::fill(values, JsonValue());
    if (text.empty() && !stored.empty()) return values;  // The gzip is damaged.
  }
  for (std::size_t i = 0; i < names.size(); ++i) {
    if (names[i].json_name.empty()) values[i] = text_value(trimmed(without_byte_order_mark(text)));
  }
  return values;
}

JsonValue indexed_value(const ValueName& name, const shards::ShardIndex& index, std::size_t sample,
                        std::span<const std::string> class_names) {
  if (name.kind == ValueName::Kind::key) return std::string(index.key(sample));
  const std::int32_t label = index.samples[sample].label;
  if (label < 0) return {};
  if (name.kind == ValueName::Kind::label) return std::int64_t{label};
  return std::cmp_less(label, class_names.size()) ? class_names[label] : JsonValue();
}

/// A value that is still to be read.
struct PendingValue {
  const MemberRecord* member;
  std::size_t name;
  std::size_t row;
};

// The first of `pending` that lie near enough to each other for one read.
std::span<const PendingValue> first_neighbours(std::span<const PendingValue> pending) {
  constexpr std::uint64_t kMaxGap = 16 << 10;
  constexpr std::uint64_t kMaxRead = 4 << 20;
  const auto last = std::ranges::adjacent_find(pending, [&](const auto& one, const auto& next) {
    return next.member->offset > one.member->offset + one.member->size + kMaxGap ||
           next.member->offset > pending.front().member->offset + kMaxRead;
  });
  return last == pending.end() ? pending : std::span(pending.begin(), last + 1);
}

void read_pending(const shards::Shard& shard, std::span<const PendingValue> pending,
                  std::span<const ValueName> names, std::span<Column> columns,
                  const std::stop_token& stop) {
  const std::uint64_t start = pending.front().member->offset;
  Bytes bytes(pending.back().member->offset + pending.back().member->size - start);
  if (!bytes.empty()) shard.object->read(start, bytes, stop);
  const MemberRecord* parsed = nullptr;
  std::vector<JsonValue> values;
  for (const auto& [member, name, row] : pending) {
    if (std::exchange(parsed, member) != member) {
      const ByteView stored = ByteView(bytes).subspan(member->offset - start, member->size);
      if (member->checksum != 0 && hash_bytes(stored) != member->checksum) {
        throw DataError(
            "{}: the member at byte {} does not match its checksum. Copy the shard again, or run "
            "shardtool index if it was changed on purpose.",
            shard.object->name(), member->offset);
      }
      values = values_in(stored, shard.index.field_of(*member), names);
    }
    columns[name][row] = std::move(values[name]);
  }
}

}  // namespace

std::optional<std::string> spelling_of(const JsonValue& value) {
  if (const auto* const text = std::get_if<std::string>(&value)) return *text;
  if (const auto* const flag = std::get_if<bool>(&value)) return *flag ? "true" : "false";
  if (const auto whole = shards::as_integer(value)) return std::to_string(*whole);
  if (const auto real = shards::as_real(value)) return fmt::to_string(*real);
  return std::nullopt;
}

std::vector<Column> read_values(const shards::Shard& shard, std::span<const std::size_t> samples,
                                std::span<const ValueName> names,
                                std::span<const std::string> class_names, const Columns& stored,
                                const std::stop_token& stop) {
  const shards::ShardIndex& index = shard.index;
  std::vector<Column> columns(names.size(), Column(samples.size()));
  std::vector<PendingValue> pending;
  for (std::size_t i = 0; i < names.size(); ++i) {
    const auto stored_column = stored.find(names[i].text());
    for (std::size_t row = 0; row < samples.size(); ++row) {
      JsonValue& value = columns[i][row];
      if (!names[i].is_in_member()) {
        value = indexed_value(names[i], index, samples[row], class_names);
      } else if (stored_column != stored.end()) {
        value = stored_column->second[samples[row]];
      } else if (const MemberRecord* const member = index.find(samples[row], names[i].member)) {
        if (auto known = value_by_size(names[i], index, *member)) {
          value = *std::move(known);
        } else {
          pending.push_back({.member = member, .name = i, .row = row});
        }
      }
    }
  }
  std::ranges::sort(pending, {}, &PendingValue::member);
  for (std::span<const PendingValue> rest = pending; !rest.empty();) {
    const auto neighbours = first_neighbours(rest);
    read_pending(shard, neighbours, names, columns, stop);
    rest = rest.subspan(neighbours.size());
  }
  return columns;
}

void ValueCollector::add(const shards::ShardIndex& index, ByteView stored) {
  const std::size_t member = index.members.size() - 1;
  const std::string& field = index.field_of(index.members[member]);
  const auto reads_it = [&](const ValueName& name) {
    return name.member.precedence(field) && !value_by_size(name, index, index.members[member]);
  };
  if (std::ranges::any_of(names_, reads_it)) by_member_[member] = values_in(stored, field, names_);
}

Columns ValueCollector::finish(const shards::ShardIndex& index) && {
  Columns columns;
  for (std::size_t i = 0; i < names_.size(); ++i) {
    Column column(index.samples.size());
    for (std::size_t sample = 0; sample < column.size(); ++sample) {
      const MemberRecord* const member = index.find(sample, names_[i].member);
      if (member == nullptr) continue;
      auto known = value_by_size(names_[i], index, *member);
      const auto number = static_cast<std::size_t>(member - index.members.view().data());
      column[sample] = std::move(known ? *known : by_member_.at(number)[i]);
    }
    columns[names_[i].text()] = std::move(column);
  }
  return columns;
}

}  // namespace tarmill::selection
