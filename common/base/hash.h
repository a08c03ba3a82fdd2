#pragma once

#include <cstdint>

#include "common/base/bytes.h"

namespace tarmill {

/// XXH3, 64 bits: the checksum of every tarmill format. To hash several pieces, pass each result
/// as the next seed.
[[nodiscard]] std::uint64_t hash_bytes(ByteView bytes, std::uint64_t seed = 0);

}  // namespace tarmill
