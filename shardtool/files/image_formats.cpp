#include "shardtool/files/image_formats.h"

#include <algorithm>

#include "common/base/text.h"
#include "common/image/extensions.h"

namespace tarmill::shardtool::files {
namespace {

struct Signature {
  std::string_view format;
  std::size_t offset;
  std::string_view magic;
};

constexpr auto kConvertedFormats = std::to_array<Signature>({
    {"BMP", 0, "BM"},
    {"GIF", 0, "GIF8"},
    {"PNM", 0, "P1"},
    {"PNM", 0, "P2"},
    {"PNM", 0, "P3"},
    {"PNM", 0, "P4"},
    {"PNM", 0, "P5"},
    {"PNM", 0, "P6"},
    {"TIFF", 0, "II*"},
    {"TIFF", 0, "II+"},
    {"TIFF", 0, {"MM\0*", 4}},
    {"TIFF", 0, {"MM\0+", 4}},
});

constexpr auto kUnsupportedFormats = std::to_array<Signature>({
    {"AVIF", 4, "ftypavi"},
    {"HEIC", 4, "ftyphe"},
    {"HEIC", 4, "ftypmif1"},
});

std::optional<std::string_view> format_among(std::span<const Signature> known, ByteView bytes) {
  const auto found = std::ranges::find_if(known, [&](const Signature& row) {
    return text_of(bytes).substr(std::min(row.offset, bytes.size())).starts_with(row.magic);
  });
  return found == known.end() ? std::nullopt : std::optional(found->format);
}

}  // namespace

bool has_image_extension(std::string_view filename) {
  const std::size_t dot = filename.rfind('.');
  return image::extension_of(filename) ||
         (dot != std::string_view::npos &&
          std::ranges::count(kConvertedExtensions, lower_case(filename.substr(dot + 1))) > 0);
}

std::optional<std::string_view> converted_format(ByteView bytes) {
  return format_among(kConvertedFormats, bytes);
}

std::optional<std::string_view> unsupported_format(ByteView bytes) {
  return format_among(kUnsupportedFormats, bytes);
}

}  // namespace tarmill::shardtool::files
