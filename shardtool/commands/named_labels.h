#pragma once

#include <string>
#include <vector>

#include "common/shards/split.h"
#include "shardtool/commands/stored_sample.h"

namespace tarmill::shardtool::commands {

/// For `reshard --classes`: reads each sample's label as the name of a class, and gives the sample
/// that class's number in place of its `cls` member. Returns the classes. `numbering` is `names`,
/// for their sorted order, or else what `ClassList` takes. Throws `DataError` if that lacks a name,
/// or if no label is a name.
[[nodiscard]] std::vector<std::string> number_named_labels(
    shards::PerSplit<std::vector<StoredSample>>& samples, const std::string& numbering);

}  // namespace tarmill::shardtool::commands
