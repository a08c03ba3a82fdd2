#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "common/shards/shard_set.h"

namespace tarmill::shardtool::commands {

/// What the members of one field have in common.
struct FieldSummary {
  std::string field;
  std::int64_t count = 0;
  std::uint64_t bytes = 0;
  std::uint64_t largest = 0;
  /// The dotted names in some of the first members, if they are JSON.
  std::vector<std::string> json_names;
};

/// Summarises each field, the commonest first. Requires that `shards` list all members.
[[nodiscard]] std::vector<FieldSummary> summarise_fields(const shards::ShardSet& shards);

}  // namespace tarmill::shardtool::commands
