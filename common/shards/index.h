#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "common/base/bytes.h"
#include "common/shards/fields.h"
#include "common/shards/records.h"
#include "common/storage/object.h"

namespace tarmill::shards {

/// A member of a sample, as the index stores it.
struct MemberRecord {
  std::uint64_t offset = 0;            // Where the member's bytes start in the shard.
  std::uint64_t checksum = 0;          // The hash of those bytes; 0 if it is not known.
  std::uint32_t size = 0;              // The largest u32 stands for any larger size too.
  std::uint32_t field = 0;             // An index into `ShardIndex::field_names`.
  std::uint32_t seek_table_start = 0;  // Counted from the start of the first table.
  std::uint32_t seek_table_size = 0;   // 0 if the member has none.
};
static_assert(sizeof(MemberRecord) == 32);

/// A sample, as the index stores it.
struct SampleRecord {
  static constexpr std::int32_t kNoLabel = -1;
  static constexpr std::int32_t kBadLabel = -2;

  static constexpr std::uint32_t kHasFieldTwice = 1;
  static constexpr std::uint32_t kSharesKey = 2;    // With another sample of the shard.
  static constexpr std::uint32_t kNeedsRules2 = 4;  // See `LabelRules`.

  std::uint32_t key_end = 0;      // Where this sample's key ends in `ShardIndex::keys`.
  std::uint32_t members_end = 0;  // Where its members end in `ShardIndex::members`.
  std::int32_t label = kNoLabel;  // The label that `ShardIndex::fields` chooses.
  std::uint32_t flags = 0;

  bool operator==(const SampleRecord&) const = default;
};
static_assert(sizeof(SampleRecord) == 16);

struct SkippedSample {
  std::string key;
  std::string reason;  // Such as `no_label`.
};

/// What may explain why samples of a shard lack a usable label.
struct LabelClues {
  /// The images that a further dot in their names parts from their labels, and one such name.
  std::int64_t dotted_images = 0;
  std::string dotted_name;
  /// The members of the first sample whose label is bad, and its key.
  std::vector<MemberRecord> badly_labelled;
  std::string badly_labelled_key;
};

/// Recognises a shard from a few of its bytes, wherever it is copied.
struct ShardSignature {
  static constexpr std::size_t kHeadBytes = 4096;

  std::uint64_t size = 0;
  std::uint64_t probe = 0;  // A hash of the shard's first and last bytes.
  bool operator==(const ShardSignature&) const = default;
};

[[nodiscard]] ShardSignature signature_of(const storage::Object& shard);
/// The signature of `shard`, whose first `kHeadBytes` the caller has already read as `head`.
[[nodiscard]] ShardSignature signature_of(const storage::Object& shard, ByteView head);

/// Where the members of one shard's samples are.
struct ShardIndex {
  ShardSignature signature;
  bool has_checksums = false;  // Whether all members that are not too large have one.
  Fields fields;

  /// If this is false, the index is *narrow*: it lists only the samples that have an image and a
  /// label, with the image as their only member, and `skipped` has the rest.
  bool lists_all_members = true;
  Records<SampleRecord> samples;
  Records<MemberRecord> members;
  Records<char> keys;
  std::shared_ptr<const void> memory;  // The records' mapping, or their share of an `IndexMemory`.
  std::vector<std::string> field_names;
  std::vector<SkippedSample> skipped;
  LabelClues clues;  // Of the skipped samples, if the index was narrowed in memory.

  Bytes seek_tables;                    // Filled only while an index is being made.
  std::uint64_t seek_tables_start = 0;  // The offset of the tables in the index file.

  /// Ends a sample, whose members are those appended since the last one.
  void add_sample(std::string_view key, std::int32_t label, std::uint32_t flags = 0);

  [[nodiscard]] std::string_view key(std::size_t sample) const;
  [[nodiscard]] std::span<const MemberRecord> members_of(std::size_t sample) const;
  [[nodiscard]] const std::string& field_of(const MemberRecord& member) const {
    return field_names[member.field];
  }
  /// The member that `choice` prefers; null if there is none. An empty choice is `fields.image`.
  [[nodiscard]] const MemberRecord* find(std::size_t sample, const FieldChoice& choice) const;
  [[nodiscard]] bool has_seek_tables() const;
};

}  // namespace tarmill::shards
