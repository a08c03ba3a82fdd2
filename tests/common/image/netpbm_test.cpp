#include "common/image/decoder.h"
#include "tests/support/images.h"

namespace tarmill::image {
namespace {

Bytes netpbm_pixels(std::string_view file, std::optional<Box> box = {}) {
  Decoder decoder;
  const Size size = decoder.open(bytes_of(file));
  const ConstImageView view = decoder.decode(box.value_or(Box::whole(size)));
  return {view.data, view.data + view.box.size().bytes()};
}

}  // namespace

TEST(Netpbm, ReadsColourGrayCommentsAndAnyMaximum) {
  EXPECT_THAT(netpbm_pixels("P6\n2 1\n255\n\n\2\3\4\5\6"), ElementsAre(10, 2, 3, 4, 5, 6));
  EXPECT_THAT(netpbm_pixels("P5 # by hand\r\n2\t1 15 \1\17"),
              ElementsAre(17, 17, 17, 255, 255, 255));
  EXPECT_THAT(netpbm_pixels("P5 1 1 1023 \1\xFF"), ElementsAre(127, 127, 127));
  EXPECT_THAT(netpbm_pixels("P5 2 2 255 \1\2\3\4", Box{1, 1, 1, 1}), ElementsAre(4, 4, 4));
}

TEST(Netpbm, MutantsDecodeOrAreBad) {
  const ByteView file = bytes_of("P6\n# c\n2 2\n1000\nabcdefghijklmnopqrstuvwx");
  Random random = random_for(0);
  int bad = 0;
  constexpr int kMutants = 5000;
  for (int i = 0; i < kMutants; ++i) {
    try {
      (void)netpbm_pixels(text_of(mutated({file.begin(), file.end()}, random)));
    } catch (const BadImage&) {
      ++bad;
    }
  }
  EXPECT_GT(bad, 0);
  EXPECT_LT(bad, kMutants);
  EXPECT_THROW(netpbm_pixels("P6 2147483647 2147483647 65535 abc"), BadImage);
}

}  // namespace tarmill::image
