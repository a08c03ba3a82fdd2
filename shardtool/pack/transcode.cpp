#include "shardtool/pack/transcode.h"

#include <algorithm>
#include <cmath>

#include "common/image/alpha.h"
#include "common/image/jpeg/encoder.h"
#include "common/image/orientation.h"
#include "common/image/png.h"
#include "common/image/resample.h"
#include "shardtool/files/image_formats.h"
#include "shardtool/pack/blank_image.h"
#include "shardtool/pack/magick_codec.h"

namespace tarmill::shardtool::pack {
namespace {

constexpr int kTranscodeQuality = 95;

image::Size shrunk_to(image::Size size, int max_side) {
  const double scale =
      std::min(1.0, static_cast<double>(max_side) / std::max(size.height, size.width));
  const auto scaled = [&](int side) {
    return std::max(1, static_cast<int>(std::lround(side * scale)));
  };
  return {.height = scaled(size.height), .width = scaled(size.width)};
}

}  // namespace

Transcoded transcode(ByteView encoded, const TranscodeOptions& options) {
  thread_local image::Decoder decoder(make_magick_codec());
  const image::Size stored = decoder.open(encoded);
  const image::Size size = shrunk_to(stored, options.max_side.value_or(image::kMaxSide));
  const int orientation =
      options.turns_upright ? image::exif_orientation(encoded) : image::kUpright;
  const Bytes alpha = decoder.decode_alpha();
  const bool is_blended = options.background && std::ranges::count(alpha, 255) != std::ssize(alpha);
  Transcoded result{.is_converted = files::converted_format(encoded).has_value(),
                    .is_shrunk = size != stored,
                    .is_turned = orientation != image::kUpright};
  const bool is_changed = is_blended || result.is_converted || result.is_shrunk || result.is_turned;
  const bool is_deep = decoder.is_deep();
  if (!is_changed && !is_deep && !has_shapes(alpha)) return result;

  image::ConstImageView pixels = decoder.decode(image::Box::whole(stored));
  image::ImageBuffer blended;
  image::ImageBuffer smaller;
  image::ImageBuffer upright;
  if (is_blended) {
    const image::ImageView out = blended.view(pixels.box);
    image::blend(pixels, alpha, *options.background, out);
    pixels = out;
  }
  result.blank = why_blank(pixels, alpha, is_deep);
  if (!is_changed) return result;
  if (result.is_shrunk) {
    const image::ImageView out = smaller.view(image::Box::whole(size));
    image::Scaling{.from = image::Box::whole(stored), .to = size}.apply(pixels, out);
    pixels = out;
  }
  if (result.is_turned) pixels = image::apply_orientation(pixels, orientation, upright);
  result.bytes = result.is_converted || is_blended || image::image_field(encoded) == "png"
                     ? image::encode_png(pixels)
                     : image::jpeg::encode_jpeg(pixels, kTranscodeQuality);
  return result;
}

}  // namespace tarmill::shardtool::pack
