#pragma once

#include <array>
#include <memory>
#include <optional>

#include "common/image/image.h"

struct libdeflate_decompressor;

namespace tarmill::image {

/// Decodes a box of the usual PNGs: 8 bits, not interlaced, and with no palette. libdeflate
/// inflates and checks all the data. Filters look only up and to the left, so they are undone only
/// as far as the box.
class PngCropDecoder {
 public:
  PngCropDecoder();

  /// Returns pixels that are valid until the next call. Requires that libpng accepts the file's
  /// header. Empty if anything is unusual; the caller then falls back to libpng.
  [[nodiscard]] std::optional<ConstImageView> decode(ByteView file, Box box);

 private:
  /// The data of all the IDAT chunks; empty if any is damaged.
  [[nodiscard]] ByteView gather(ByteView file);
  [[nodiscard]] bool inflate(ByteView deflated, std::size_t size);

  std::unique_ptr<libdeflate_decompressor, void (*)(libdeflate_decompressor*)> decompressor_;
  Bytes deflated_;
  Bytes filtered_;
  std::array<Bytes, 2> rows_;
  ImageBuffer buffer_;
};

}  // namespace tarmill::image
