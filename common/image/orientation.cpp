#include "common/image/orientation.h"

#include <libexif/exif-data.h>

#include <memory>

#include "common/image/decoder.h"
#include "common/image/png.h"
#include "common/image/webp.h"

namespace tarmill::image {
namespace {

// libexif takes a whole JPEG, or EXIF data after the header that it has in a JPEG.
int orientation_in(ByteView data) {
  const std::unique_ptr<ExifData, decltype(&exif_data_unref)> exif(exif_data_new(),
                                                                   exif_data_unref);
  if (!exif) throw std::bad_alloc();
  exif_data_unset_option(exif.get(), EXIF_DATA_OPTION_FOLLOW_SPECIFICATION);
  exif_data_load_data(exif.get(), data.data(), static_cast<unsigned>(data.size()));
  const ExifEntry* const entry =
      exif_content_get_entry(exif->ifd[EXIF_IFD_0], EXIF_TAG_ORIENTATION);
  if (entry == nullptr || entry->format != EXIF_FORMAT_SHORT || entry->size < 2) return kUpright;
  const int orientation = exif_get_short(entry->data, exif_data_get_byte_order(exif.get()));
  return orientation >= 1 && orientation <= 8 ? orientation : kUpright;
}

}  // namespace

int exif_orientation(ByteView file) {
  const auto field = image_field(file);
  if (field == "jpg") return orientation_in(file);
  if (field != "png" && field != "webp") return kUpright;
  const std::string_view chunk =
      text_of(field == "png" ? find_png_chunk(file, "eXIf") : find_webp_chunk(file, "EXIF"));
  if (chunk.empty()) return kUpright;
  // The header does not belong in a chunk, but some programs write it.
  const std::string header("Exif\0\0", 6);
  return orientation_in(bytes_of((chunk.starts_with(header) ? "" : header) + std::string(chunk)));
}

// Orientations 5 to 8 swap rows and columns. The mirrors apply to the stored image.
ConstImageView apply_orientation(ConstImageView in, int orientation, ImageBuffer& buffer) {
  const bool swaps = orientation >= 5;
  const bool mirrors_x =
      orientation == 2 || orientation == 3 || orientation == 7 || orientation == 8;
  const bool mirrors_y =
      orientation == 3 || orientation == 4 || orientation == 6 || orientation == 7;
  const auto [height, width] = in.box.size();
  const ImageView out =
      buffer.view(Box::whole(swaps ? Size{.height = width, .width = height} : in.box.size()));
  for (int y = 0; y < height; ++y) {
    for (int x = 0; x < width; ++x) {
      std::copy_n(in.at(mirrors_y ? height - 1 - y : y, mirrors_x ? width - 1 - x : x), kChannels,
                  swaps ? out.at(x, y) : out.at(y, x));
    }
  }
  return out;
}

}  // namespace tarmill::image
