#include <hwy/targets.h>

#include "common/base/system.h"
#include "common/shards/tar_reader.h"
#include "tests/fuzz/jpeg.h"
#include "tests/support/jpegs.h"

namespace tarmill::image::jpeg {
namespace {

/// Tests our decoder alone, with no libjpeg to fall back on.
class OwnDecoder : public testing::Test {
 protected:
  void expect_libjpegs_pixels(ByteView jpeg, Random& random) {
    const auto header = read_header(jpeg);
    if (!header) FAIL() << "its header was turned away";
    Image whole(libjpeg_->decode(Box::whole(libjpeg_->open(jpeg)), {}));
    const Bytes table = crop_decoder_->make_seek_table(*header, 14 + random.below(jpeg.size() / 4));
    ASSERT_EQ(table.empty(), header->is_progressive);
    for (int crop = 0; crop < 4; ++crop) {
      const Box box = crop == 0 ? Box::whole(whole.size) : random_box(whole.size, random);
      for (const ByteView seek_table : {ByteView(), ByteView(table)}) {
        const auto pixels = crop_decoder_->decode(*header, box, seek_table);
        ASSERT_TRUE(pixels && Image(*pixels) == Image(whole.view().crop(box)))
            << box.top << " " << box.left << " " << box.height << " " << box.width;
      }
    }
  }

 private:
  std::unique_ptr<Codec> libjpeg_ = make_libjpeg_codec();
  std::unique_ptr<CropDecoder> crop_decoder_ = std::make_unique<CropDecoder>();
};

}  // namespace

TEST_F(OwnDecoder, EveryCropIsThatOfLibjpegsWholeDecodeOnEveryInstructionSet) {
  for (const std::int64_t target : hwy::SupportedAndGeneratedTargets()) {
    hwy::SetSupportedTargetsForTest(target);
    for (int seed = 0; seed < rounds_from("TARMILL_JPEGS", 400) && !HasFailure(); ++seed) {
      SCOPED_TRACE(fmt::format("{}, seed {}", hwy::TargetName(target), seed));
      Random random = random_for(seed);
      const int longest = seed % 10 == 0 ? 300 : 70;
      const Size size{.height = 1 + random.below(longest), .width = 5 + random.below(longest)};
      expect_libjpegs_pixels(random_jpeg(size, JpegKind::usual(random), random), random);
    }
  }
  hwy::SetSupportedTargetsForTest(0);
}

TEST_F(OwnDecoder, CropsOfRealImagesAreThoseOfLibjpeg) {
  const Path sample = Path(environment("TARMILL_DATA").value_or("")) / "imagenet-sample.tar";
  if (!path_exists(sample)) GTEST_SKIP() << "needs real images in TARMILL_DATA";
  const auto file = storage::open_object(sample);
  shards::TarReader tar(*file, shards::TarReader::kWideWindow);
  int images = 0;
  while (const auto member = tar.next()) {
    const ByteView jpeg = tar.data(*member);
    if (!read_header(jpeg)) continue;
    SCOPED_TRACE(member->name);
    Random random = random_for(++images);
    expect_libjpegs_pixels(jpeg, random);
  }
  EXPECT_GT(images, 200);
}

// One code then ends thousands of blocks, and another is followed by more bits than a refill holds.
TEST_F(OwnDecoder, ProgressiveImagesThatAreHugeAndFlatOrFullOfDetail) {
  for (int seed = 0; seed < 6; ++seed) {
    Random random = random_for(seed);
    const JpegKind kind{.gray = true, .quality = seed % 2 == 0 ? 1 : 100, .progressive = true};
    const Size size = seed % 2 == 0 ? Size{1500, 1500} : Size{200, 200};
    expect_libjpegs_pixels(random_jpeg(size, kind, random), random);
  }
}

TEST(JpegCodec, DamageGivesLibjpegsResultWithOrWithoutASeekTable) {
  JpegComparison comparison;
  int decoded = 0;
  const std::int64_t rounds = 10 * rounds_from("TARMILL_JPEGS", 400);
  for (int seed = 0; seed < rounds; ++seed) {
    Random random = random_for(seed);
    // Only a large scan is decoded by the pair and skip tables.
    const int longest = seed % 10 == 0 ? 300 : 70;
    const Size size{.height = 1 + random.below(longest), .width = 5 + random.below(longest)};
    const Bytes damaged = mutated(random_jpeg(size, JpegKind::usual(random), random), random);
    ASSERT_NO_THROW(decoded += comparison.check(damaged) ? 1 : 0) << seed;
  }
  EXPECT_GT(decoded, rounds / 10);
  EXPECT_LT(decoded, rounds * 9 / 10);
}

TEST(JpegCodec, ASeekTableIsUsedAndTakesAtMostThreePercent) {
  Random random = random_for(0);
  Bytes jpeg = random_jpeg({400, 400}, {}, random);
  const Bytes table = make_seek_table(jpeg);
  EXPECT_LE(table.size(), jpeg.size() * 3 / 100);
  const auto codec = make_jpeg_codec();
  const Box bottom{.top = 390, .left = 0, .height = 10, .width = 400};
  codec->open(jpeg);
  const Image expected(codec->decode(bottom, {}));

  // Scramble bytes near the top. No stuffing is touched, so the table's bit offsets still hold.
  for (std::size_t at = 2000; at < 2500; ++at) {
    if (jpeg[at] != 0xFF && jpeg[at - 1] != 0xFF) jpeg[at] = 0x55;
  }
  codec->open(jpeg);
  EXPECT_TRUE(Image(codec->decode(bottom, table)) == expected);
  EXPECT_TRUE(make_seek_table(jpeg) != table);
}

}  // namespace tarmill::image::jpeg
