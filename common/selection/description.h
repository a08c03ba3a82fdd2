#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "common/shards/dataset_info.h"

/// What users are told of a dataset's sources.
namespace tarmill::selection {

/// Each source's rules and the hashes of its lists, with no path; empty for plain shards.
[[nodiscard]] std::string describe_rules(const shards::DatasetInfo& dataset);

/// Logs each training source's share, and its passes in a run of `length` samples, or else in an
/// epoch. Logs nothing if that is plain to see.
void announce_passes(const shards::DatasetInfo& dataset, std::optional<std::int64_t> length = {});

}  // namespace tarmill::selection
