#include "common/base/hash.h"

#include <xxhash.h>

#include "common/base/hash_avx2.h"

namespace tarmill {

std::uint64_t hash_bytes(ByteView bytes, std::uint64_t seed) {
#ifdef __x86_64__
  if (__builtin_cpu_supports("avx2")) return hash_with_avx2(bytes.data(), bytes.size(), seed);
#endif
  return XXH3_64bits_withSeed(bytes.data(), bytes.size(), seed);
}

}  // namespace tarmill
