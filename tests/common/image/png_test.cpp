#include "tests/fuzz/png.h"

#include <hwy/targets.h>

#include "common/image/png_crop.h"
#include "tests/support/images.h"

namespace tarmill::image {
namespace {

// Any bytes are some image's filtered rows. Small ones make ties for the Paeth filter.
Bytes random_png(Size size, Random& random) {
  constexpr std::array<std::pair<std::uint8_t, int>, 4> kLayouts{{{0, 1}, {2, 3}, {4, 2}, {6, 4}}};
  const auto [colour_type, pixel_bytes] = kLayouts[random.below(kLayouts.size())];
  const int levels = random.below(2) == 0 ? 3 : 256;
  Bytes rows;
  for (int y = 0; y < size.height; ++y) {
    rows.push_back(static_cast<std::uint8_t>(random.below(5)));
    for (int x = 0; x < size.width * pixel_bytes; ++x)
      rows.push_back(static_cast<std::uint8_t>(random.below(levels) - 1));
  }
  return png_of_rows(size, colour_type, rows, 1 + random.below<std::size_t>(2000));
}

}  // namespace

TEST(PngCropDecoder, EveryCropIsThatOfLibpngOnEveryInstructionSet) {
  const auto libpng = make_libpng_codec();
  PngCropDecoder decoder;
  for (const std::int64_t target : hwy::SupportedAndGeneratedTargets()) {
    hwy::SetSupportedTargetsForTest(target);
    for (int seed = 0; seed < 300; ++seed) {
      Random random = random_for(seed);
      const Size size{.height = 1 + random.below(40), .width = 1 + random.below(70)};
      const Bytes png = random_png(size, random);
      const Box box = random_box(libpng->open(png), random);
      const auto pixels = decoder.decode(png, box);
      EXPECT_TRUE(pixels && Image(*pixels) == Image(libpng->decode(box, {})))
          << hwy::TargetName(target) << ", seed " << seed;
    }
  }
  hwy::SetSupportedTargetsForTest(0);
}

TEST(PngCodec, DamageGivesLibpngsResult) {
  PngComparison comparison;
  int decoded = 0;
  for (int seed = 0; seed < 4000; ++seed) {
    Random random = random_for(seed);
    const Bytes damaged =
        mutated(random_png({1 + random.below(9), 1 + random.below(9)}, random), random);
    ASSERT_NO_THROW(decoded +=
                    comparison.check(seed % 2 == 0 ? damaged : with_png_crcs(damaged)) ? 1 : 0)
        << seed;
  }
  EXPECT_GT(decoded, 40);
}

}  // namespace tarmill::image
