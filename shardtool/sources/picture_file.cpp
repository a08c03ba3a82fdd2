#include "shardtool/sources/picture_file.h"

#include <algorithm>
#include <array>

#include "common/base/text.h"
#include "common/image/decoder.h"
#include "common/shards/index.h"

namespace tarmill {
namespace {

struct OtherFormat {
  std::string_view name;
  std::size_t offset;
  std::string_view magic;
};

constexpr auto kOtherFormats = std::to_array<OtherFormat>({
    {"AVIF", 4, "ftypavi"},
    {"BMP", 0, "BM"},
    {"GIF", 0, "GIF8"},
    {"HEIC", 4, "ftyphe"},
    {"HEIC", 4, "ftypmif1"},
    {"TIFF", 0, "II*"},
    {"TIFF", 0, {"MM\0*", 4}},
    {"WebP", 8, "WEBP"},
});

std::string why_unusable(std::string_view start) {
  if (start.empty()) return "empty: copy them again";
  for (const OtherFormat& format : kOtherFormats) {
    if (start.substr(std::min(format.offset, start.size())).starts_with(format.magic)) {
      return fmt::format("{}: convert them to JPEG or PNG, as with mogrify -format jpg",
                         format.name);
    }
  }
  return "not pictures";
}

}  // namespace

PictureFile inspect_picture(const Path& path) {
  std::error_code unreachable;
  if (!is_regular_file(path, unreachable)) return {.problem = "broken links or not files"};
  const File file = File::for_reading(path);
  const std::uint64_t size = file.status().size;
  if (size > kMaxPictureBytes) {
    return {.problem = fmt::format("over {}: shrink them", format_bytes(kMaxPictureBytes))};
  }
  Bytes start(std::min<std::uint64_t>(size, kMagicBytes));
  file.read_at(0, start);
  if (const auto field = picture_field(start)) return {.field = *field, .size = size};
  return {.problem = why_unusable(text_of(start))};
}

Bytes read_picture(const Path& path) { return File::for_reading(path).read_all(kMaxPictureBytes); }

}  // namespace tarmill
