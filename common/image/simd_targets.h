#pragma once

// Include this before Highway's headers. Our kernels need vectors of at least 128 bits, which
// Highway can emulate anywhere, and are not built for the finer grades of SSE, AVX-512 and NEON. On
// Arm they keep to 128 bits, so SVE would add nothing.
#define HWY_DISABLED_TARGETS                                                                    \
  (HWY_SCALAR | HWY_SSSE3 | HWY_AVX3_ZEN4 | HWY_AVX3_SPR | HWY_NEON_BF16 | HWY_SVE | HWY_SVE2 | \
   HWY_SVE_256 | HWY_SVE2_128)
