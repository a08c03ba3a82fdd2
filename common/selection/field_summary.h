#pragma once

#include <cstdint>
#include <map>
#include <span>
#include <string>
#include <vector>

#include "common/shards/shard.h"

/// What shards hold, for `shardtool info` and for the message that refuses an unknown name. The
/// indexes must list all members.
namespace tarmill::selection {

/// What the members of one field have in common.
struct FieldSummary {
  std::string field;
  std::int64_t count = 0;
  std::uint64_t bytes = 0;
  std::uint64_t largest = 0;
  /// The dotted names in some of the first members, if they are JSON.
  std::vector<std::string> json_names;
};

/// Summarises each field of some samples.
class FieldSummariser {
 public:
  void add(const shards::Shard& shard, std::span<const shards::MemberRecord> members);
  /// Reads the first JSON members of `shard`, until a hundred of each field have been read.
  void add_json_names(const shards::Shard& shard);
  /// The commonest field comes first.
  [[nodiscard]] std::vector<FieldSummary> finish() &&;

 private:
  std::map<std::string, FieldSummary, std::less<>> by_field_;
  std::map<std::string, int, std::less<>> members_read_;
};

/// The names that can select samples of `shard`, each with its range in the first of them.
[[nodiscard]] std::string names_and_ranges(const shards::Shard& shard,
                                           std::span<const std::string> class_names);

}  // namespace tarmill::selection
