#pragma once

#include <memory>
#include <stdexcept>
#include <string>

#include "common/base/hash.h"
#include "common/base/random.h"
#include "common/image/jpeg/codec.h"
#include "common/image/jpeg/crop_decoder.h"
#include "common/image/jpeg/libjpeg.h"
#include "tests/fuzz/codecs.h"

namespace tarmill {

/// Decodes a random box of arbitrary bytes with libjpeg, and with our codec with and without a seek
/// table. Throws `std::logic_error` unless all give the same pixels or the same error.
class JpegComparison {
 public:
  /// Returns whether the box could be decoded.
  bool check(ByteView bytes) {
    constexpr std::int64_t kMaxTestedPixels = 100'000;
    Random random(RngKey(hash_bytes(bytes), RngPurpose::names));
    const auto header = image::jpeg::read_header(bytes);
    image::Size size{.height = 1, .width = 1};
    try {
      size = libjpeg_->open(bytes);
    } catch (const image::BadImage&) {
      if (!header) return false;
    }
    if (size.pixels() > kMaxTestedPixels || (header && header->size.pixels() > kMaxTestedPixels))
      return false;
    const image::Box box = random_box(size, random);
    if (!header) return false;

    const std::string expected = pixels_or_error(*libjpeg_, bytes, box, {});
    const Bytes table =
        seek_table_maker_->make_seek_table(*header, 14 + random.below<std::size_t>(600));
    if (!agree(pixels_or_error(*codec_, bytes, box, {}), expected) ||
        !agree(pixels_or_error(*codec_, bytes, box, table), expected)) {
      throw std::logic_error("our decoder and libjpeg differ");
    }
    // A wrong table that passes its checksum may give any pixels, but must stay within bounds.
    Bytes wrong = table;
    for (std::size_t i = 0; i < std::min(wrong.size(), bytes.size()) / 8 + 1 && !wrong.empty();
         ++i) {
      wrong[random.below(wrong.size())] = bytes[random.below(bytes.size())];
    }
    (void)pixels_or_error(*codec_, bytes, box, wrong);
    return !expected.starts_with("bad: ");
  }

 private:
  // Damage can make the IDCT overflow. libjpeg's pixels then depend on the processor, and ours are
  // those that it gives on x86-64.
  static bool agree(const std::string& ours, const std::string& libjpegs) {
#ifndef __x86_64__
    if (ours.starts_with("pixels: ") && libjpegs.starts_with("pixels: ")) return true;
#endif
    return ours == libjpegs;
  }

  std::unique_ptr<image::Codec> libjpeg_ = image::jpeg::make_libjpeg_codec();
  std::unique_ptr<image::Codec> codec_ = image::jpeg::make_jpeg_codec();
  std::unique_ptr<image::jpeg::CropDecoder> seek_table_maker_ =
      std::make_unique<image::jpeg::CropDecoder>();
};

}  // namespace tarmill
