#include <cstdio>
#include <cstdlib>

// clang-format off
#include <jpeglib.h>
// clang-format on

#include "common/image/decoder.h"
#include "tests/support/pictures.h"

namespace tarmill {
namespace {

// With a random subsampling, quality, restart interval and scan order.
Bytes random_jpeg(Size size, Random& random) {
  Picture picture(size, random);
  jpeg_compress_struct info{};
  jpeg_error_mgr errors{};
  info.err = jpeg_std_error(&errors);
  jpeg_create_compress(&info);
  unsigned char* memory = nullptr;
  unsigned long length = 0;
  jpeg_mem_dest(&info, &memory, &length);
  info.image_width = static_cast<JDIMENSION>(size.width);
  info.image_height = static_cast<JDIMENSION>(size.height);
  info.input_components = kChannels;
  info.in_color_space = JCS_RGB;
  jpeg_set_defaults(&info);
  if (random.below(8) == 0) jpeg_set_colorspace(&info, JCS_GRAYSCALE);
  info.comp_info[0].h_samp_factor = 1 << random.below(3);
  info.comp_info[0].v_samp_factor = 1 + random.below(2);
  info.restart_interval = random.below(3) == 0 ? random.below(5U) : 0;
  jpeg_set_quality(&info, 30 + random.below(70), TRUE);
  if (random.below(4) == 0) jpeg_simple_progression(&info);
  jpeg_start_compress(&info, TRUE);
  for (int y = 0; y < size.height; ++y) {
    std::uint8_t* row = picture.view().row(y);
    jpeg_write_scanlines(&info, &row, 1);
  }
  jpeg_finish_compress(&info);
  jpeg_destroy_compress(&info);
  const std::unique_ptr<unsigned char, decltype(&std::free)> owner(memory, std::free);
  return {memory, memory + length};
}

// The pixels, or why there are none.
std::string verdict_on(Decoder& decoder, ByteView bytes) {
  try {
    const Size size = decoder.open(bytes);
    if (size.pixels() > 1'000'000) return "large";
    return std::string(text_of(Picture(decoder.decode(Box::whole(size))).pixels));
  } catch (const BadPicture& bad) {
    return bad.what();
  }
}

}  // namespace

TEST(Jpeg, ACropEqualsThatPartOfTheWholeDecode) {
  Decoder decoder;
  for (int seed = 0; seed < 600; ++seed) {
    Random random = random_for(seed);
    const Size size{.height = 1 + random.below(90), .width = 1 + random.below(120)};
    const Bytes jpeg = random_jpeg(size, random);
    ASSERT_EQ(decoder.open(jpeg), size);
    Picture whole(decoder.decode(Box::whole(size)));
    for (int crop = 0; crop < 6; ++crop) {
      const Box box = random_box(size, random);
      decoder.open(jpeg);
      ASSERT_TRUE(Picture(decoder.decode(box)) == Picture(whole.view().crop(box))) << seed;
    }
  }
}

TEST(Jpeg, ACutFileIsBadWhateverTheCrop) {
  Random random = random_for(0);
  const Bytes jpeg = random_jpeg({200, 200}, random);
  EXPECT_THAT(message_of<BadPicture>(
                  [&] { return Decoder().open(ByteView(jpeg).first(jpeg.size() - 10)); }),
              HasSubstr("no end marker"));
}

// Or a batch would depend on which thread decoded what.
TEST(Decoder, ItsVerdictOnADamagedFileDoesNotDependOnEarlierFiles) {
  Decoder used;
  for (int seed = 0; seed < 1500; ++seed) {
    Random random = random_for(seed);
    const Bytes sound =
        seed % 3 == 0 ? encode_png(Picture({9, 14}, random).view()) : random_jpeg({20, 30}, random);
    const Bytes damaged = mutated(sound, random);
    ASSERT_EQ(verdict_on(used, sound).size(), seed % 3 == 0 ? 9U * 14 * 3 : 20U * 30 * 3);
    Decoder fresh;
    ASSERT_EQ(verdict_on(used, damaged), verdict_on(fresh, damaged)) << seed;
  }
}

TEST(Decoder, RefusesAHugePictureFromItsHeader) {
  Random random = random_for(1);
  Bytes jpeg = random_jpeg({8, 8}, random);
  const std::size_t frame =
      std::min(text_of(jpeg).find("\xFF\xC0"), text_of(jpeg).find("\xFF\xC2"));
  jpeg.at(frame + 5) = jpeg.at(frame + 7) = 0xF0;
  EXPECT_THAT(message_of<BadPicture>([&] { return Decoder().open(jpeg); }),
              HasSubstr("the limit is"));
}

}  // namespace tarmill
