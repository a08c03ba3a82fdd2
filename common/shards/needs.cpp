#include "common/shards/needs.h"

#include <algorithm>
#include <tuple>
#include <unordered_map>

#include "common/shards/label_advice.h"
#include "common/shards/members.h"

namespace tarmill::shards {

void Needs::add(const FieldChoice& choice, bool is_required) {
  if (std::ranges::binary_search(required, choice)) return;
  std::erase(optional, choice);
  auto& choices = is_required ? required : optional;
  choices.insert(std::ranges::upper_bound(choices, choice), choice);
}

std::optional<std::string> why_unusable(const ShardIndex& index, std::size_t sample,
                                        const Needs& needs, LabelRules rules) {
  const SampleRecord& record = index.samples[sample];
  if ((record.flags & SampleRecord::kHasFieldTwice) != 0) return "duplicate_member";
  for (const FieldChoice& choice : needs.required) {
    const MemberRecord* const member = index.find(sample, choice);
    if (member == nullptr) return "no_" + (choice.fields.empty() ? "image" : choice.fields);
    // For other outputs the sample is bad, and keeps its position.
    if (member->size > kMaxMemberBytes && needs == Needs::labelled_images()) return "too_large";
  }
  if (!needs.label) return std::nullopt;
  if (record.label == SampleRecord::kNoLabel ||
      (rules == LabelRules::first && (record.flags & SampleRecord::kNeedsRules2) != 0)) {
    return "no_label";
  }
  return record.label == SampleRecord::kBadLabel ? std::optional("bad_label") : std::nullopt;
}

bool has_labelled_image(const ShardIndex& index) {
  const Needs needs = Needs::labelled_images();
  for (std::size_t i = 0; i < index.samples.size(); ++i) {
    if (!why_unusable(index, i, needs, LabelRules::second)) return true;
  }
  return false;
}

void require_whole_samples(const std::string& shard, const ShardIndex& index, const Needs& needs) {
  std::unordered_map<std::string_view, bool> is_whole;
  for (std::size_t i = 0; i < index.samples.size(); ++i) {
    if ((index.samples[i].flags & SampleRecord::kSharesKey) == 0) continue;
    const bool whole =
        !why_unusable(index, i, needs, LabelRules::second).value_or("").starts_with("no_");
    if (is_whole.try_emplace(index.key(i), whole).first->second != whole)
      throw_members_apart(shard, index.key(i));
  }
}

ShardIndex narrowed(const ShardIndex& index, LabelRules rules) {
  ShardIndex narrow{.signature = index.signature,
                    .has_checksums = index.has_checksums,
                    .fields = index.fields,
                    .lists_all_members = false,
                    .field_names = index.field_names,
                    .skipped = index.skipped,
                    .seek_tables_start = index.seek_tables_start};
  narrow.samples.own().reserve(index.samples.size());
  narrow.members.own().reserve(index.samples.size());
  narrow.keys.own().reserve(index.keys.size());
  const Needs needs = Needs::labelled_images();
  for (std::size_t i = 0; i < index.samples.size(); ++i) {
    if (auto reason = why_unusable(index, i, needs, rules)) {
      narrow.skipped.push_back({.key = std::string(index.key(i)), .reason = *std::move(reason)});
      continue;
    }
    narrow.members.own().push_back(*index.find(i, {}));
    narrow.add_sample(index.key(i), index.samples[i].label, index.samples[i].flags);
  }
  narrow.clues = find_label_clues(index);
  return narrow;
}

bool indexes_agree(const ShardIndex& a, const ShardIndex& b) {
  if (a.lists_all_members != b.lists_all_members)
    return indexes_agree(narrowed(a, LabelRules::first), narrowed(b, LabelRules::first));
  const auto facts_in = [&](const ShardIndex& index) {
    return [&](const MemberRecord& member) {
      // A stored narrow index knows of a field only whether it is gzipped.
      const std::string_view field = index.field_of(member);
      return std::tuple(
          member.offset, member.size,
          index.lists_all_members ? field : field.substr(unpacked_field(field).size()),
          a.has_checksums && b.has_checksums ? member.checksum : 0);
    };
  };
  return a.signature == b.signature && a.keys == b.keys && a.samples == b.samples &&
         std::ranges::equal(a.members, b.members, {}, facts_in(a), facts_in(b));
}

}  // namespace tarmill::shards
