#include "common/image/decoder.h"

#include <algorithm>
#include <array>

#include "common/image/jpeg/codec.h"
#include "common/image/netpbm.h"
#include "common/image/png.h"
#include "common/image/webp.h"

namespace tarmill::image {
namespace {

struct Format {
  std::string_view field;
  std::size_t magic_offset;
  std::string_view magic;
  std::unique_ptr<Codec> (*make)();
};

constexpr auto kFormats = std::to_array<Format>({
    {"jpg", 0, "\xFF\xD8\xFF", jpeg::make_jpeg_codec},
    {"png", 0, "\x89PNG\r\n\x1A\n", make_png_codec},
    {"webp", 8, "WEBP", make_webp_codec},
    {"ppm", 0, "P6", make_netpbm_codec},
    {"pgm", 0, "P5", make_netpbm_codec},
});

const Format* format_of(ByteView bytes) {
  const auto* const format = std::ranges::find_if(kFormats, [&](const Format& row) {
    return text_of(bytes).substr(std::min(row.magic_offset, bytes.size())).starts_with(row.magic);
  });
  return format == kFormats.end() ? nullptr : format;
}

}  // namespace

std::optional<std::string_view> image_field(ByteView bytes) {
  const Format* format = format_of(bytes);
  return format == nullptr ? std::nullopt : std::optional(format->field);
}

Decoder::Decoder(std::unique_ptr<Codec> others) {
  for (const Format& format : kFormats) codecs_.push_back(format.make());
  codecs_.push_back(std::move(others));
}

Size Decoder::open(ByteView bytes) {
  const Format* format = format_of(bytes);
  current_ = format == nullptr ? codecs_.back().get()
                               : codecs_[static_cast<std::size_t>(format - kFormats.data())].get();
  if (current_ == nullptr)
    throw BadImage("it is {}", bytes.empty() ? "empty" : "not JPEG, PNG, WebP, PPM or PGM");
  const Size size = current_->open(bytes);
  if (size.pixels() > kMaxPixels || std::max(size.height, size.width) > kMaxSide) {
    throw BadImage("it is {}x{}, and the limit is {} pixels and {} on a side", size.width,
                   size.height, kMaxPixels, kMaxSide);
  }
  return size;
}

}  // namespace tarmill::image
