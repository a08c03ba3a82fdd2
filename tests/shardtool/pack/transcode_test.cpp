#include "shardtool/pack/transcode.h"

#include "common/image/jpeg/encoder.h"
#include "common/image/orientation.h"
#include "tests/support/images.h"

namespace tarmill::shardtool::pack {
namespace {

// A JPEG 32 high and 64 wide, white at the top, whose EXIF tag asks for a clockwise turn.
Bytes sideways_jpeg() {
  Image stored({32, 64});
  std::fill_n(stored.pixels.begin(), stored.pixels.size() / 2, 255);
  Bytes jpeg = image::jpeg::encode_jpeg(stored.view(), 95);
  const ByteView exif =
      bytes_of(std::string_view("\xFF\xE1\0\x22"
                                "Exif\0\0MM\0*\0\0\0\x08\0\1\1\x12\0\3\0\0\0\1\0\6\0\0\0\0\0\0",
                                36));
  jpeg.insert(jpeg.begin() + 2, exif.begin(), exif.end());
  return jpeg;
}

}  // namespace

TEST(Transcode, LeavesAnImageAloneUnlessAnOptionAppliesToIt) {
  EXPECT_THAT(transcode(sideways_jpeg(), {.max_side = 64}).bytes, ElementsAre());
  const Bytes untagged = image::jpeg::encode_jpeg(Image({8, 8}).view(), 95);
  EXPECT_THAT(transcode(untagged, {.turns_upright = true}).bytes, ElementsAre());
}

TEST(Transcode, AShrunkPngStaysAPngOfTheSameShape) {
  image::Decoder decoder;
  const Bytes png = image::encode_png(Image({30, 20}).view());
  const Bytes shrunk = transcode(png, {.max_side = 15}).bytes;
  ASSERT_EQ(image::image_field(shrunk), "png");
  EXPECT_EQ(decoder.open(shrunk), (image::Size{15, 10}));
}

TEST(Transcode, ATurnedJpegIsUprightAndLosesItsTag) {
  image::Decoder decoder;
  const Transcoded result = transcode(sideways_jpeg(), {.max_side = 32, .turns_upright = true});
  ASSERT_EQ(image::image_field(result.bytes), "jpg");
  EXPECT_TRUE(result.is_shrunk && result.is_turned);
  EXPECT_EQ(image::exif_orientation(result.bytes), image::kUpright);
  const image::Size size = decoder.open(result.bytes);
  ASSERT_EQ(size, (image::Size{32, 16}));
  const image::ConstImageView pixels = decoder.decode(image::Box::whole(size));
  EXPECT_LT(*pixels.at(0, 0), 10);
  EXPECT_GT(*pixels.at(0, 15), 245);  // The stored top is now on the right.
}

}  // namespace tarmill::shardtool::pack
