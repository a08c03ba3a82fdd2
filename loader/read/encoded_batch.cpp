#include "loader/read/encoded_batch.h"

#include <algorithm>

namespace tarmill::loader::read {

void EncodedSample::want(const Part& part) {
  if (std::ranges::find(parts, part.location, &Part::location) == parts.end())
    parts.push_back(part);
}

ByteView EncodedSample::bytes_at(const Location& location) const {
  const auto part = std::ranges::find(parts, location, &Part::location);
  return part == parts.end() ? ByteView() : part->bytes.value_or(ByteView());
}

}  // namespace tarmill::loader::read
