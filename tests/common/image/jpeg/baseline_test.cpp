#include "common/image/jpeg/baseline.h"

#include "common/image/decoder.h"
#include "common/image/jpeg/libjpeg.h"
#include "tests/support/jpegs.h"

namespace tarmill::image::jpeg {

TEST(AsBaseline, RewritesOnlyProgressiveImagesAndKeepsTheirPixels) {
  const auto libjpeg = make_libjpeg_codec();
  for (int seed = 0; seed < 100; ++seed) {
    Random random = random_for(seed);
    const Size size{.height = 1 + random.below(70), .width = 5 + random.below(70)};
    const JpegKind kind = JpegKind::usual(random);
    const Bytes original = random_jpeg(size, kind, random);
    const Bytes rewritten = as_baseline(original).value_or(Bytes());
    ASSERT_EQ(!rewritten.empty(), kind.progressive) << seed;
    if (rewritten.empty()) continue;
    EXPECT_FALSE(is_progressive(rewritten));
    const Image expected(libjpeg->decode(Box::whole(libjpeg->open(original)), {}));
    EXPECT_TRUE(Image(libjpeg->decode(Box::whole(libjpeg->open(rewritten)), {})) == expected)
        << seed;
  }
}

TEST(AsBaseline, LeavesAnImageThatLibjpegWouldSmoothOrReject) {
  Random random = random_for(0);
  const Bytes whole = random_jpeg({64, 64}, {.progressive = true}, random);
  Bytes first_scan(whole.begin(),
                   whole.begin() + static_cast<std::ptrdiff_t>(text_of(whole).find(
                                       "\xFF\xC4", text_of(whole).find("\xFF\xDA"))));
  EXPECT_FALSE(as_baseline(first_scan));
  first_scan.insert(first_scan.end(), {0xFF, 0xD9});
  Decoder decoder;
  EXPECT_EQ(decoder.decode(Box::whole(decoder.open(first_scan))).box.height, 64);
  EXPECT_FALSE(as_baseline(first_scan));
}

}  // namespace tarmill::image::jpeg
