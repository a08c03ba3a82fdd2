#pragma once

#include <functional>
#include <optional>
#include <string>
#include <unordered_map>
#include <vector>

#include "common/shards/index.h"
#include "common/shards/members.h"
#include "common/shards/tar_reader.h"

namespace tarmill::shards {

/// Groups a shard's members into samples, and adds them to an index. The index says where labels
/// are found, and whether members are read for their checksums.
class SampleCollector {
 public:
  /// Returns a member's data, valid until the next call.
  using Reader = std::function<ByteView(const TarMember&)>;
  /// Is called with each member that is read for its checksum, when it is the last in the index.
  using MemberCallback = std::function<void(ShardIndex&, std::string_view key, ByteView stored)>;

  SampleCollector(std::string shard, ShardIndex& index, Reader read, MemberCallback on_member = {});

  /// Adds the next member. A new key ends the open sample.
  void add(const MemberName& name, const TarMember& member);

  /// Ends the open sample. Throws `DataError` if it is the rest of an earlier one.
  void finish();

 private:
  struct Label {
    std::int32_t value = SampleRecord::kNoLabel;
    bool needs_rules_2 = false;
  };

  [[nodiscard]] Label find_label(std::span<const MemberRecord> members) const;
  [[nodiscard]] Label read_label(const MemberRecord& member, std::string_view json_key) const;
  [[nodiscard]] bool has_only_netpbm(std::size_t sample) const;
  [[nodiscard]] std::vector<std::uint32_t> sorted_fields(std::size_t sample) const;
  void note_shared_key(std::size_t earlier, std::size_t later);

  const std::string shard_;
  ShardIndex& index_;
  const Reader read_;
  const MemberCallback on_member_;
  std::string key_;  // The open sample's. No key is empty, so an empty one stands for no sample.
  std::unordered_map<std::string, std::size_t> sample_by_key_;
  std::unordered_map<std::string, std::uint32_t> field_numbers_;
  bool has_seen_netpbm_ = false;
};

}  // namespace tarmill::shards
