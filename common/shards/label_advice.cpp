#include "common/shards/label_advice.h"

#include <algorithm>
#include <set>

#include "common/base/text.h"
#include "common/shards/label_text.h"
#include "common/shards/members.h"

namespace tarmill::shards {
namespace {

// The `001` of the field `001.jpg`; empty for `jpg`.
std::string_view prefix_of(std::string_view field) {
  field = unpacked_field(field);
  return field.substr(0, field.rfind('.') + 1);
}

// Counts images such as `scan.001.jpg` that have a label such as `scan.001.cls`.
void note_dotted_images(const ShardIndex& index, std::size_t sample, LabelClues& clues) {
  std::set<std::string_view> labelled;
  for (const MemberRecord& member : index.members_of(sample)) {
    const std::string_view field = index.field_of(member);
    const std::string_view prefix = prefix_of(field);
    if (!prefix.empty() && index.fields.label_source(field.substr(prefix.size())))
      labelled.insert(prefix);
  }
  for (const MemberRecord& member : index.members_of(sample)) {
    const std::string& field = index.field_of(member);
    if (!labelled.contains(prefix_of(field)) || !FieldChoice().precedence(field)) continue;
    if (clues.dotted_images++ == 0)
      clues.dotted_name = fmt::format("{}.{}", index.key(sample), field);
  }
}

}  // namespace

LabelClues find_label_clues(const ShardIndex& index) {
  if (!index.lists_all_members) return index.clues;
  const bool has_dots =
      !std::ranges::all_of(index.field_names, &std::string_view::empty, prefix_of);
  LabelClues clues;
  for (std::size_t i = 0; i < index.samples.size(); ++i) {
    const std::int32_t label = index.samples[i].label;
    if (label == SampleRecord::kNoLabel && has_dots) note_dotted_images(index, i, clues);
    if (label == SampleRecord::kBadLabel && clues.badly_labelled.empty()) {
      std::ranges::copy(index.members_of(i), std::back_inserter(clues.badly_labelled));
      clues.badly_labelled_key = index.key(i);
    }
  }
  return clues;
}

std::string explain_bad_label(const storage::Object& tar, const ShardIndex& index,
                              std::span<const MemberRecord> members) {
  constexpr std::size_t kShownBytes = 60;
  std::vector<TarMember> named;
  for (const MemberRecord& member : members)
    named.push_back({.name = index.field_of(member), .offset = member.offset, .size = member.size});
  const std::string text = read_label_text(tar, index.fields, named);
  if (text.empty())
    return fmt::format("its label is not a whole number from 0 to {}, written as text", kMaxLabel);
  const bool is_name = !parse_number(text) && !is_missing_value(text);
  return fmt::format(
      "its label is '{}{}', and not a whole number from 0 to {}{}",
      printable(text.substr(0, kShownBytes)), text.size() > kShownBytes ? "…" : "", kMaxLabel,
      is_name ? ". To number such names, run shardtool reshard SHARDS OUT --classes names" : "");
}

std::string dotted_name_advice(const LabelClues& clues) {
  if (clues.dotted_images == 0) return "";
  return fmt::format(
      " A key ends at the first dot of a file's name, which costs {} their labels, such as {}. "
      "Replace the other dots in the names, or pack the images with shardtool pack.",
      count_of(clues.dotted_images, "image"), clues.dotted_name);
}

std::string label_advice(std::span<const Shard> shards) {
  std::string advice;
  LabelClues all;
  for (const Shard& shard : shards) {
    const LabelClues clues = find_label_clues(shard.index);
    if (all.dotted_images == 0) all.dotted_name = clues.dotted_name;
    all.dotted_images += clues.dotted_images;
    if (!advice.empty() || clues.badly_labelled.empty()) continue;
    advice = fmt::format(" As for '{}', {}.", clues.badly_labelled_key,
                         explain_bad_label(*shard.object, shard.index, clues.badly_labelled));
  }
  return advice + dotted_name_advice(all);
}

}  // namespace tarmill::shards
