#pragma once

#include <string>

#include "common/base/random.h"
#include "common/image/codec.h"

/// What the comparisons of our decoders with the libraries share.
namespace tarmill {

inline image::Box random_box(image::Size size, Random& random) {
  image::Box box{.top = random.below(size.height), .left = random.below(size.width)};
  box.height = 1 + random.below(size.height - box.top);
  box.width = 1 + random.below(size.width - box.left);
  return box;
}

inline std::string pixels_or_error(image::Codec& codec, ByteView bytes, image::Box box,
                                   ByteView seek_table = {}) {
  try {
    codec.open(bytes);
    const image::ConstImageView view = codec.decode(box, seek_table);
    std::string pixels = "pixels: ";
    for (int y = box.top; y < box.bottom(); ++y) pixels += text_of({view.row(y), view.row_bytes()});
    return pixels;
  } catch (const image::BadImage& bad) {
    return std::string("bad: ") + bad.what();
  }
}

}  // namespace tarmill
