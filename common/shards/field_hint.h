#pragma once

#include <span>
#include <string>

#include "common/shards/shard.h"

namespace tarmill::shards {

/// Outputs that would read these fields, as JSON, which is also YAML and Python.
[[nodiscard]] std::string outputs_for_fields(std::span<const std::string> fields);

/// Sentences, each after a space, that list the fields of `shards` and the outputs that would read
/// them. Empty if the shards have no member.
[[nodiscard]] std::string field_hint(std::span<const Shard> shards);

}  // namespace tarmill::shards
