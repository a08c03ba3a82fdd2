#include "common/selection/field_summary.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <numeric>

#include "common/base/text.h"
#include "common/selection/value_range.h"
#include "common/selection/values.h"
#include "common/shards/members.h"

namespace tarmill::selection {
namespace {

// Reading more members would make `info` slow on remote shards.
constexpr int kJsonMembersRead = 100;
constexpr std::size_t kMaxJsonNames = 200;

void add_names_in(const shards::Shard& shard, const shards::MemberRecord& member,
                  std::vector<std::string>& names) {
  if (member.size > shards::kMaxTextBytes) return;
  Bytes stored(member.size);
  shard.object->read(member.offset, stored, {});
  const auto add = [&](const shards::JsonPlace& place, shards::JsonValue&& value) {
    if (place.objects > 0 && place.lists == 0 && names.size() < kMaxJsonNames &&
        !std::holds_alternative<shards::JsonObject>(value) &&
        std::ranges::find(names, place.name) == names.end()) {
      names.emplace_back(place.name);
    }
  };
  try {
    Bytes unpacked;
    const ByteView content =
        shards::content_of(stored, shard.index.field_of(member), shards::kMaxTextBytes, unpacked);
    shards::walk_valid_json(text_of(content), add);
  } catch (const DataError&) {
    return;  // `verify` names damaged members.
  }
}

}  // namespace

void FieldSummariser::add(const shards::Shard& shard,
                          std::span<const shards::MemberRecord> members) {
  for (const shards::MemberRecord& member : members) {
    FieldSummary& summary = by_field_[shard.index.field_of(member)];
    ++summary.count;
    summary.bytes += member.size;
    summary.largest = std::max<std::uint64_t>(summary.largest, member.size);
  }
}

void FieldSummariser::add_json_names(const shards::Shard& shard) {
  for (const shards::MemberRecord& member : shard.index.members) {
    const std::string& field = shard.index.field_of(member);
    if (shards::format_of_field(field) != "json" || members_read_[field] == kJsonMembersRead)
      continue;
    ++members_read_[field];
    add_names_in(shard, member, by_field_[field].json_names);
  }
}

std::vector<FieldSummary> FieldSummariser::finish() && {
  std::vector<FieldSummary> summaries;
  for (auto& [field, summary] : by_field_) {
    summary.field = field;
    if (summary.count > 0) summaries.push_back(std::move(summary));
  }
  std::ranges::stable_sort(summaries, std::greater(), &FieldSummary::count);
  return summaries;
}

std::string names_and_ranges(const shards::Shard& shard, std::span<const std::string> class_names) {
  constexpr std::size_t kMaxNames = 40;
  FieldSummariser summariser;
  summariser.add(shard, shard.index.members.view());
  summariser.add_json_names(shard);
  std::vector<std::string> fields;
  std::vector<ValueName> names{ValueName::parse("key"), ValueName::parse("label"),
                               ValueName::parse("class_name")};
  for (const FieldSummary& summary : std::move(summariser).finish()) {
    const std::string field(shards::unpacked_field(summary.field));
    if (fields.size() < kMaxNames) fields.push_back(field);
    for (const std::string& name : summary.json_names) {
      if (names.size() < kMaxNames)
        names.push_back({.kind = ValueName::Kind::member, .member = {field}, .json_name = name});
    }
  }
  std::vector<std::size_t> samples(
      std::min<std::size_t>(shard.index.samples.size(), kJsonMembersRead));
  std::iota(samples.begin(), samples.end(), 0);
  const std::vector<Column> columns = read_values(shard, samples, names, class_names, {}, {});
  std::vector<std::string> ranges;
  for (std::size_t i = 0; i < names.size(); ++i) {
    ValueRange range;
    for (const shards::JsonValue& value : columns[i]) range.add(value);
    if (range.present() > 0)
      ranges.push_back(fmt::format("{} ({})", names[i].text(), range.text()));
  }
  return printable(fmt::format("The fields are {}. The first {} have {}.", fmt::join(fields, ", "),
                               count_of(std::ssize(samples), "sample"), fmt::join(ranges, ", ")));
}

}  // namespace tarmill::selection
