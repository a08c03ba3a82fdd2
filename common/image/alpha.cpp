#include "common/image/alpha.h"

namespace tarmill::image {

Bytes alpha_of(ByteView rgba) {
  Bytes alpha(rgba.size() / 4);
  for (std::size_t i = 0; i < alpha.size(); ++i) alpha[i] = rgba[4 * i + 3];
  return alpha;
}

void copy_without_alpha(ByteView rgba, ImageView out) {
  const std::uint8_t* pixel = rgba.data();
  for (int y = 0; y < out.box.height; ++y) {
    for (int x = 0; x < out.box.width; ++x, pixel += 4) std::copy_n(pixel, kChannels, out.at(y, x));
  }
}

void blend(ConstImageView in, ByteView alpha, Colour background, ImageView out) {
  const std::uint8_t* opacity = alpha.data();
  for (int y = 0; y < in.box.height; ++y) {
    for (int x = 0; x < in.box.width; ++x, ++opacity) {
      for (std::size_t c = 0; c < kChannels; ++c) {
        const int sum = in.at(y, x)[c] * *opacity + background[c] * (255 - *opacity);
        out.at(y, x)[c] = static_cast<std::uint8_t>((sum + 127) / 255);
      }
    }
  }
}

}  // namespace tarmill::image
