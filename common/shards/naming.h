#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "common/shards/split.h"

namespace tarmill {

struct ShardNames {
  std::vector<std::string> shards;
  std::vector<std::string> classes;  // From the `_info.json` that lists them, if there is one.
};

/// The shards that paths, brace ranges, globs and folders stand for, in order. A folder that holds
/// several splits stands for `wanted`, or for all its shards if that is empty.
/// Warns when a range leaves out shards that `_info.json` lists.
[[nodiscard]] ShardNames name_shards(std::span<const std::string> patterns,
                                     std::optional<Split> wanted);

/// Whether `pattern` is a folder that holds validation shards beside training shards.
[[nodiscard]] bool has_validation_split(const std::string& pattern);

/// `pattern`, made to mean the same from any working folder.
[[nodiscard]] std::string absolute_pattern(const std::string& pattern);

}  // namespace tarmill
