#include "shardtool/pack/blank_image.h"

#include <algorithm>

namespace tarmill::shardtool::pack {
namespace {

// What 12-bit data in a 16-bit file comes to.
constexpr int kFaint = 16;

}  // namespace

bool has_shapes(ByteView alpha) {
  if (alpha.empty()) return false;
  const auto [least, most] = std::ranges::minmax(alpha);
  return most - least > kFaint;
}

std::optional<std::string_view> why_blank(image::ConstImageView pixels, ByteView alpha,
                                          bool was_deep) {
  if (!was_deep && !has_shapes(alpha)) return std::nullopt;
  int brightest = 0;
  int contrast = 0;  // With the first pixel.
  for (int y = 0; y < pixels.box.height; ++y) {
    for (std::size_t i = 0; i < pixels.row_bytes(); ++i) {
      const int value = pixels.row(y)[i];
      brightest = std::max(brightest, value);
      contrast = std::max(contrast, std::abs(value - pixels.data[i % image::kChannels]));
    }
  }
  if (contrast <= kFaint && has_shapes(alpha))
    return "blank without transparency (pack them with --background white, or another colour)";
  if (was_deep && brightest <= kFaint)
    return "nearly black in 8 bits (16-bit, with only low values: stretch them to the full range)";
  return std::nullopt;
}

}  // namespace tarmill::shardtool::pack
