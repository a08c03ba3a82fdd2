#include "common/image/png_crop.h"

#include <libdeflate.h>

#include <algorithm>

#include "common/image/png_filters.h"

namespace tarmill::image {
namespace {

// After the signature come chunks, each with a length, a type, its data, and a CRC of the last two.
constexpr std::size_t kSignatureBytes = 8;
constexpr std::size_t kChunkFraming = 12;

std::uint32_t read_u32(ByteView bytes) {
  return __builtin_bswap32(ByteReader(bytes).get<std::uint32_t>());
}

// The bytes of a pixel, by the data of IHDR; 0 for a layout that is left to libpng.
std::size_t pixel_bytes_of(ByteView ihdr) {
  constexpr std::array<std::size_t, 7> kByColourType{1, 0, 3, 0, 2, 0, 4};
  const bool is_interlaced = ihdr[12] != 0;
  return ihdr[8] != 8 || is_interlaced ? 0 : kByColourType.at(ihdr[9]);
}

template <std::size_t kPixelBytes>
void to_rgb(const std::uint8_t* pixels, std::size_t count, std::uint8_t* out) {
  for (std::size_t x = 0; x < count; ++x) {
    for (std::size_t c = 0; c < kChannels; ++c)
      out[x * kChannels + c] = pixels[x * kPixelBytes + (kPixelBytes < kChannels ? 0 : c)];
  }
}

template <>
void to_rgb<kChannels>(const std::uint8_t* pixels, std::size_t count, std::uint8_t* out) {
  std::copy_n(pixels, count * kChannels, out);
}

}  // namespace

PngCropDecoder::PngCropDecoder()
    : decompressor_(libdeflate_alloc_decompressor(), libdeflate_free_decompressor) {
  if (!decompressor_) throw std::bad_alloc();
}

std::optional<ConstImageView> PngCropDecoder::decode(ByteView file, Box box) {
  constexpr std::array kToRgb{to_rgb<1>, to_rgb<2>, to_rgb<3>, to_rgb<4>};
  if (text_of(file).substr(kSignatureBytes + 4, 4) != "IHDR") return std::nullopt;
  const ByteView ihdr = file.subspan(kSignatureBytes + 8);
  const std::size_t pixel_bytes = pixel_bytes_of(ihdr);
  const std::size_t stride = 1 + read_u32(ihdr) * pixel_bytes;  // A row starts with its filter.
  const std::size_t height = read_u32(ihdr.subspan(4));
  if (pixel_bytes == 0 || !inflate(gather(file), stride * height)) return std::nullopt;

  const ImageView out = buffer_.view(box);
  const std::size_t size = static_cast<std::size_t>(box.right()) * pixel_bytes;
  for (Bytes& row : rows_) row.assign(size + kPngRowSlack, 0);
  for (std::size_t y = 0; y < height; ++y) {
    const auto filter = static_cast<PngFilter>(filtered_[y * stride]);
    if (filter > PngFilter::paeth) return std::nullopt;
    if (std::cmp_greater_equal(y, box.bottom())) continue;
    std::uint8_t* const row = rows_[y % 2].data();
    unfilter_row(filter, pixel_bytes, &filtered_[y * stride + 1], rows_[1 - y % 2].data(), size,
                 row);
    if (std::cmp_less(y, box.top)) continue;
    kToRgb[pixel_bytes - 1](row + static_cast<std::size_t>(box.left) * pixel_bytes,
                            static_cast<std::size_t>(box.width), out.row(static_cast<int>(y)));
  }
  return out;
}

ByteView PngCropDecoder::gather(ByteView file) {
  deflated_.clear();
  bool has_begun = false;
  for (ByteView rest = file.subspan(kSignatureBytes); rest.size() >= kChunkFraming;) {
    const std::size_t length = read_u32(rest);
    if (length > rest.size() - kChunkFraming) break;
    const ByteView checked = rest.subspan(4, 4 + length);
    if (text_of(checked).starts_with("IDAT")) {
      if (libdeflate_crc32(0, checked.data(), checked.size()) != read_u32(rest.subspan(8 + length)))
        break;
      deflated_.insert(deflated_.end(), checked.begin() + 4, checked.end());
      has_begun = true;
    } else if (has_begun) {
      return deflated_;
    }
    rest = rest.subspan(kChunkFraming + length);
  }
  return {};
}

bool PngCropDecoder::inflate(ByteView deflated, std::size_t size) {
  // No stream expands further, so a short file cannot claim much memory.
  constexpr std::size_t kMaxExpansion = 1032;
  if (size > kMaxExpansion * deflated.size()) return false;
  // zlib holds a stream to the window that it declares, and libdeflate does not.
  constexpr std::size_t kLargestWindow = 32'768;
  if (std::size_t{256} << (deflated[0] / 16U) < std::min(size, kLargestWindow)) return false;
  grow_to(filtered_, size + kPngRowSlack);
  std::size_t used = 0;
  return libdeflate_zlib_decompress_ex(decompressor_.get(), deflated.data(), deflated.size(),
                                       filtered_.data(), size, &used,
                                       nullptr) == LIBDEFLATE_SUCCESS &&
         used == deflated.size();
}

}  // namespace tarmill::image
