#pragma once

#include <zlib.h>

#include <memory>
#include <stdexcept>

#include "common/base/hash.h"
#include "common/image/png.h"
#include "tests/fuzz/codecs.h"

namespace tarmill {

/// Recomputes the CRC of each chunk, since few mutations leave them right.
inline Bytes with_png_crcs(Bytes bytes) {
  for (std::size_t at = 8; at + 12 <= bytes.size();) {
    const std::uint32_t length =
        __builtin_bswap32(ByteReader(ByteView(bytes).subspan(at)).get<std::uint32_t>());
    if (length > bytes.size() - at - 12) break;
    const auto crc =
        __builtin_bswap32(static_cast<std::uint32_t>(crc32(0, &bytes[at + 4], 4 + length)));
    std::memcpy(&bytes[at + 8 + length], &crc, sizeof crc);
    at += 12 + length;
  }
  return bytes;
}

/// A PNG of 8 bits whose rows, with their filters, are `filtered`, in chunks of `chunk_bytes`.
inline Bytes png_of_rows(image::Size size, std::uint8_t colour_type, ByteView filtered,
                         std::size_t chunk_bytes) {
  ByteWriter out;
  const auto put_number = [&](std::size_t number) {
    out.put<std::uint32_t>(__builtin_bswap32(static_cast<std::uint32_t>(number)));
  };
  const auto start_chunk = [&](std::string_view type, std::size_t length) {
    put_number(length);
    out.append(bytes_of(type));
  };
  out.append(bytes_of("\x89PNG\r\n\x1A\n"));
  start_chunk("IHDR", 13);
  for (const int side : {size.width, size.height}) put_number(static_cast<std::size_t>(side));
  out.append(Bytes{8, colour_type, 0, 0, 0});
  put_number(0);
  uLongf length = compressBound(filtered.size());
  Bytes deflated(length);
  compress2(deflated.data(), &length, filtered.data(), filtered.size(), 1);
  for (std::size_t at = 0; at < length; at += chunk_bytes) {
    const ByteView data = ByteView(deflated).subspan(at, std::min(chunk_bytes, length - at));
    start_chunk("IDAT", data.size());
    out.append(data);
    put_number(0);
  }
  start_chunk("IEND", 0);
  put_number(0);
  return with_png_crcs(std::move(out).take());
}

/// Decodes a random box of arbitrary bytes with libpng, and with our codec. Throws
/// `std::logic_error` unless both give the same pixels or the same error.
class PngComparison {
 public:
  /// Returns whether the box could be decoded.
  bool check(ByteView bytes) {
    constexpr std::int64_t kMaxTestedPixels = 100'000;
    image::Size size;
    try {
      size = libpng_->open(bytes);
    } catch (const image::BadImage&) {
      return false;
    }
    if (size.pixels() > kMaxTestedPixels) return false;
    Random random(RngKey(hash_bytes(bytes), RngPurpose::names));
    const image::Box box = random_box(size, random);
    const std::string expected = pixels_or_error(*libpng_, bytes, box);
    if (pixels_or_error(*codec_, bytes, box) != expected)
      throw std::logic_error("our decoder and libpng differ, which says: " +
                             expected.substr(0, 80));
    return !expected.starts_with("bad: ");
  }

 private:
  std::unique_ptr<image::Codec> libpng_ = image::make_libpng_codec();
  std::unique_ptr<image::Codec> codec_ = image::make_png_codec();
};

}  // namespace tarmill
