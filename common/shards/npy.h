#pragma once

#include <cstdint>
#include <vector>

#include "common/base/bytes.h"

namespace tarmill::shards {

/// An array of numbers, little-endian and in row-major order.
struct NumberArray {
  static constexpr std::size_t kMaxRank = 8;

  char kind = 'f';  // As NumPy has it: b(oolean), i(nteger), u(nsigned), f(loat) or c(omplex).
  int item_bytes = 4;
  std::vector<std::int64_t> shape;
  Bytes data;
};

/// Reads NumPy's `.npy` format, in any byte order and element order. Throws `DataError`, which
/// starts with "is" or "holds", unless it is a whole array of numbers that a tensor can hold.
[[nodiscard]] NumberArray parse_npy(ByteView bytes);

}  // namespace tarmill::shards
