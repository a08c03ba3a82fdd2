#include "common/shards/collector.h"

#include <algorithm>
#include <limits>
#include <map>
#include <utility>

#include "common/base/hash.h"
#include "common/shards/label_text.h"

namespace tarmill::shards {
namespace {

bool is_netpbm_field(std::string_view field) {
  return format_of_field(field) == "ppm" || format_of_field(field) == "pgm";
}

}  // namespace

SampleCollector::SampleCollector(std::string shard, ShardIndex& index, Reader read,
                                 MemberCallback on_member)
    : shard_(std::move(shard)),
      index_(index),
      read_(std::move(read)),
      on_member_(std::move(on_member)) {}

void SampleCollector::add(const MemberName& name, const TarMember& member) {
  if (key_ != name.key) {
    finish();
    key_ = name.key;
  }
  const auto [field, is_new] =
      field_numbers_.try_emplace(name.field, static_cast<std::uint32_t>(field_numbers_.size()));
  if (is_new) index_.field_names.push_back(name.field);
  if (is_new && is_netpbm_field(name.field)) has_seen_netpbm_ = true;
  constexpr std::uint64_t kLargestSize = std::numeric_limits<std::uint32_t>::max();
  index_.members.own().push_back(
      {.offset = member.offset,
       .size = static_cast<std::uint32_t>(std::min(member.size, kLargestSize)),
       .field = field->second});
  if (!index_.has_checksums || member.size > kMaxMemberBytes) return;
  const ByteView stored = read_(member);
  index_.members.own().back().checksum = hash_bytes(stored);
  if (on_member_) on_member_(index_, key_, stored);
}

void SampleCollector::finish() {
  if (key_.empty()) return;
  const std::size_t sample = index_.samples.size();
  index_.add_sample(key_, SampleRecord::kNoLabel);
  SampleRecord& record = index_.samples.own().back();

  const Label label = find_label(index_.members_of(sample));
  record.label = label.value;
  if (label.needs_rules_2 || has_only_netpbm(sample)) record.flags |= SampleRecord::kNeedsRules2;
  if (const auto fields = sorted_fields(sample); std::ranges::adjacent_find(fields) != fields.end())
    record.flags |= SampleRecord::kHasFieldTwice;
  const auto [earlier, is_new] = sample_by_key_.try_emplace(std::exchange(key_, {}), sample);
  if (!is_new) note_shared_key(std::exchange(earlier->second, sample), sample);
}

SampleCollector::Label SampleCollector::find_label(std::span<const MemberRecord> members) const {
  if (index_.fields.label == Fields::kNoLabel) return {.value = 0};
  std::map<int, std::pair<const MemberRecord*, Fields::LabelSource>> by_precedence;
  for (const MemberRecord& member : members) {
    if (const auto source = index_.fields.label_source(index_.field_of(member)))
      by_precedence.try_emplace(source->precedence, &member, *source);
  }
  bool is_fallback = false;  // Rules 1 try only one member.
  for (const auto& [precedence, candidate] : by_precedence) {
    const auto& [member, source] = candidate;
    Label label = read_label(*member, source.json_key);
    label.needs_rules_2 = label.needs_rules_2 || source.needs_rules_2 || is_fallback;
    if (label.value != SampleRecord::kNoLabel) return label;
    is_fallback = true;
  }
  return {};
}

SampleCollector::Label SampleCollector::read_label(const MemberRecord& member,
                                                   std::string_view json_key) const {
  if (member.size > kMaxTextBytes) return {.value = SampleRecord::kBadLabel};
  const auto found = label_in_member(read_({.offset = member.offset, .size = member.size}),
                                     index_.field_of(member), json_key);
  if (!found) return {};
  const auto label = parse_label(found->text);
  if (!label) return {.value = SampleRecord::kBadLabel};
  return {.value = static_cast<std::int32_t>(*label), .needs_rules_2 = !found->is_plain};
}

bool SampleCollector::has_only_netpbm(std::size_t sample) const {
  if (!has_seen_netpbm_ || !index_.fields.image.fields.empty()) return false;
  const MemberRecord* const image = index_.find(sample, {});
  return image != nullptr && is_netpbm_field(index_.field_of(*image));
}

std::vector<std::uint32_t> SampleCollector::sorted_fields(std::size_t sample) const {
  std::vector<std::uint32_t> fields;
  for (const MemberRecord& member : index_.members_of(sample)) fields.push_back(member.field);
  std::ranges::sort(fields);
  return fields;
}

// Two runs of one key that have nothing in common are the parts of one sample.
void SampleCollector::note_shared_key(std::size_t earlier, std::size_t later) {
  const auto earlier_fields = sorted_fields(earlier);
  const bool share_a_field = std::ranges::any_of(sorted_fields(later), [&](std::uint32_t field) {
    return std::ranges::binary_search(earlier_fields, field);
  });
  const bool both_have_images =
      index_.find(earlier, {}) != nullptr && index_.find(later, {}) != nullptr;
  if (!share_a_field && !both_have_images) throw_members_apart(shard_, index_.key(later));
  for (const std::size_t sample : {earlier, later})
    index_.samples.own()[sample].flags |= SampleRecord::kSharesKey;
}

}  // namespace tarmill::shards
