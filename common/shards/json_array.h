#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "common/shards/npy.h"

namespace tarmill::shards {

/// The list of numbers, or of such lists, that has the dotted `name` in a JSON document, or else is
/// the document. It is int64 if all its numbers are written as whole ones, and otherwise float32.
/// Empty if the name is absent or null. Throws `DataError`, which starts with a verb.
[[nodiscard]] std::optional<NumberArray> array_in_json(std::string_view text,
                                                       const std::optional<std::string>& name);

}  // namespace tarmill::shards
