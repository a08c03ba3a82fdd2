#include "tests/fuzz/png.h"

// NOLINTNEXTLINE(readability-identifier-naming): libFuzzer's name.
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using tarmill::png_of_rows;
  static tarmill::PngComparison comparison;
  comparison.check({data, size});
  comparison.check(tarmill::with_png_crcs({data, data + size}));
  // A mutation seldom passes the Adler checksum, so the bytes also serve as an image's rows.
  if (size > 3) {
    comparison.check(png_of_rows({.height = 1 + data[0] % 8, .width = 1 + data[1]},
                                 static_cast<std::uint8_t>(data[2] % 4 * 2), {data + 3, size - 3},
                                 100));
  }
  return 0;
}
