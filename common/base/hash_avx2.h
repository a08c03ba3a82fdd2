#pragma once

#include <cstddef>
#include <cstdint>

namespace tarmill {

/// XXH3 with wider vectors than the library's usual build, which keeps to SSE2. Only on x86-64.
[[nodiscard]] std::uint64_t hash_with_avx2(const void* bytes, std::size_t size, std::uint64_t seed);

}  // namespace tarmill
