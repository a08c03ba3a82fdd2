#pragma once

#include <cstdint>
#include <string_view>

#include "common/base/bytes.h"

/// The envelope of a small binary file: a magic, a u32 version, the body, and a u64 hash of all
/// those.
namespace tarmill {

[[nodiscard]] Bytes sealed(std::string_view magic, std::uint32_t version, ByteView body);

/// The body of `file`. Throws `DataError`, which names no file, unless it is a sound `noun`.
[[nodiscard]] ByteView unsealed(ByteView file, std::string_view magic, std::uint32_t version,
                                std::string_view noun);

}  // namespace tarmill
