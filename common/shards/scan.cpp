#include "common/shards/scan.h"

#include <set>
#include <unordered_map>
#include <unordered_set>
#include <utility>

#include "common/base/hash.h"
#include "common/shards/members.h"
#include "common/shards/tar_reader.h"

namespace tarmill {
namespace {

constexpr std::uint64_t kMaxLabelMemberBytes = 16ULL << 20U;

/// Groups consecutive members with one key into samples.
class SampleCollector {
 public:
  SampleCollector(const Object& shard, TarReader& tar, ShardIndex& index)
      : shard_(shard), tar_(tar), index_(index) {}

  void add(const MemberName& name, const TarMember& member) {
    if (open_.key != name.key) start(name.key);
    Sample& sample = open_;
    refuse_compressed(name.field, member);
    if (!sample.fields.insert(name.field).second) {
      sample.has_duplicate = true;
    } else if (name.field == "cls") {
      sample.label = member.size > kMaxLabelMemberBytes ? "" : text_of(tar_.data(member));
    } else if (name.field == "json") {
      sample.json = member;
    } else if (const auto precedence = picture_precedence(name.field);
               precedence && (!sample.picture || *precedence < sample.precedence)) {
      sample.picture = member;
      sample.precedence = *precedence;
      if (index_.has_checksums && member.size <= kMaxPictureBytes) {
        sample.checksum = hash_bytes(tar_.data(member));
      }
    }
  }

  void finish() {
    Sample sample = std::exchange(open_, Sample{});
    if (sample.key.empty()) return;
    const auto skip = [&](SkipReason reason) {
      index_.skipped.push_back({.key = sample.key, .reason = reason});
    };
    if (!sample.label && sample.json && sample.json->size <= kMaxLabelMemberBytes) {
      sample.label = label_in_json(text_of(tar_.data(*sample.json)));
    }
    const auto label = parse_label(sample.label.value_or(""));
    if (sample.has_duplicate) {
      skip(SkipReason::duplicate_member);
    } else if (!sample.picture) {
      skip(SkipReason::no_image);
    } else if (sample.picture->size > kMaxPictureBytes) {
      skip(SkipReason::too_large);
    } else if (!label) {
      skip(sample.label ? SkipReason::bad_label : SkipReason::no_label);
    } else {
      index_.add(sample.key, {.offset = sample.picture->offset,
                              .checksum = sample.checksum,
                              .size = static_cast<std::uint32_t>(sample.picture->size),
                              .label = *label});
    }
  }

 private:
  struct Sample {
    std::string key;
    std::set<std::string> fields;
    bool has_duplicate = false;
    std::optional<std::string> label;
    std::optional<TarMember> json;
    std::optional<TarMember> picture;
    int precedence = 0;
    std::uint64_t checksum = 0;
  };

  void start(std::string_view key) {
    finish();
    if (!seen_.emplace(key).second) {
      throw DataError(
          "{}: the members of '{}' are apart, and those of one sample must be "
          "neighbours. Repack in name order, as with tar --sort=name.",
          shard_.name(), key);
    }
    open_ = Sample{.key = std::string(key)};
  }

  // Skipping these would change the dataset once they can be read.
  void refuse_compressed(std::string_view field, const TarMember& member) const {
    if (!field.ends_with(".gz")) return;
    field.remove_suffix(3);
    if (field == "cls" || picture_precedence(field)) {
      throw DataError("{}: '{}' is compressed, which is not yet supported. Repack it plain.",
                      shard_.name(), member.name);
    }
  }

  const Object& shard_;
  TarReader& tar_;
  ShardIndex& index_;
  Sample open_;  // No key is empty, so an empty one stands for no sample.
  std::unordered_set<std::string> seen_;
};

}  // namespace

ShardIndex scan_shard(const Object& shard, ScanDepth depth,
                      const std::function<void(std::uint64_t)>& advanced) {
  // A small window holds the headers and label between two pictures and little else.
  TarReader tar(shard, depth == ScanDepth::checksums ? 4 << 20 : 8 << 10);
  ShardIndex index{.signature = signature_of(shard),
                   .has_checksums = depth == ScanDepth::checksums};
  SampleCollector samples(shard, tar, index);
  std::unordered_map<std::string, std::pair<std::uint64_t, std::uint64_t>> extents;
  std::uint64_t reached = 0;
  while (auto member = tar.next()) {
    if (advanced) advanced(member->offset - std::exchange(reached, member->offset));
    if (!member->link_target.empty()) {
      const auto target = extents.find(member->link_target);
      if (target == extents.end()) continue;
      std::tie(member->offset, member->size) = target->second;
    }
    extents[member->name] = {member->offset, member->size};
    if (const auto name = split_member_name(member->name)) samples.add(*name, *member);
  }
  samples.finish();
  if (advanced) advanced(index.signature.size - reached);
  return index;
}

}  // namespace tarmill
