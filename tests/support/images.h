#pragma once

#include <string>
#include <vector>

#include "common/image/png.h"
#include "common/shards/tar_writer.h"
#include "tests/fuzz/codecs.h"
#include "tests/support/support.h"

namespace tarmill {

/// An RGB image that owns its pixels.
struct Image {
  image::Size size;
  Bytes pixels;

  explicit Image(image::Size of) : size(of), pixels(of.bytes()) {}
  Image(image::Size of, Random& random) : size(of), pixels(random_bytes(of.bytes(), random)) {}
  explicit Image(image::ConstImageView from) : Image(from.box.size()) {
    image::copy_pixels(from, image::ImageView::dense(pixels.data(), from.box));
  }

  [[nodiscard]] image::ImageView view() {
    return image::ImageView::dense(pixels.data(), image::Box::whole(size));
  }
  bool operator==(const Image&) const = default;
};

/// A shard of small PNGs, numbered from `first`, whose labels are their numbers modulo 10.
inline std::string write_png_shard(const Path& path, int first, int count) {
  const File file(path, O_WRONLY | O_CREAT | O_TRUNC);
  shards::TarWriter tar([&](ByteView bytes) { file.write(bytes); });
  for (int number = first; number < first + count; ++number) {
    Random random = random_for(number);
    tar.add(fmt::format("s{}.cls", number), bytes_of(std::to_string(number % 10)));
    tar.add(fmt::format("s{}.png", number), image::encode_png(Image({12, 16}, random).view()));
  }
  tar.finish();
  return path;
}

}  // namespace tarmill
