#include "shardtool/commands/field_summary.h"

#include <algorithm>
#include <map>

#include "common/shards/members.h"

namespace tarmill::shardtool::commands {
namespace {

// Reading more members would make `info` slow on remote shards.
constexpr std::int64_t kJsonMembersRead = 100;
constexpr std::size_t kMaxJsonNames = 200;

void add_json_names(const shards::Shard& shard, const shards::MemberRecord& member,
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

std::vector<FieldSummary> summarise_fields(const shards::ShardSet& shards) {
  std::map<std::string_view, FieldSummary> by_field;
  for (const shards::Shard& shard : shards.shards()) {
    for (const shards::MemberRecord& member : shard.index.members) {
      const std::string& field = shard.index.field_of(member);
      FieldSummary& summary = by_field[field];
      if (summary.count++ < kJsonMembersRead && shards::format_of_field(field) == "json")
        add_json_names(shard, member, summary.json_names);
      summary.bytes += member.size;
      summary.largest = std::max<std::uint64_t>(summary.largest, member.size);
    }
  }
  std::vector<FieldSummary> summaries;
  for (auto& [field, summary] : by_field) {
    summary.field = field;
    summaries.push_back(std::move(summary));
  }
  std::ranges::stable_sort(summaries, std::greater(), &FieldSummary::count);
  return summaries;
}

}  // namespace tarmill::shardtool::commands
