#pragma once

#include <optional>
#include <vector>

#include "common/image/jpeg/crop_renderer.h"
#include "common/image/jpeg/progressive_scans.h"
#include "common/image/jpeg/scan.h"

namespace tarmill::image::jpeg {

/// Decodes one box of a JPEG at a time, reusing its memory.
class CropDecoder {
 public:
  /// Returns pixels that are valid until the next call. Empty if anything that libjpeg would read
  /// for this box is unusual; the caller then falls back to libjpeg.
  [[nodiscard]] std::optional<ConstImageView> decode(const Header& header, Box box,
                                                     ByteView seek_table);

  /// See `Scan::make_seek_table`. Empty for a progressive image.
  [[nodiscard]] Bytes make_seek_table(const Header& header, std::size_t max_bytes);

 private:
  [[nodiscard]] bool decode_sequential(const Header& header, ByteView seek_table);
  [[nodiscard]] bool decode_progressive(const Header& header);
  /// Zeroed coefficients for that many rows of the box's MCUs.
  [[nodiscard]] std::span<const BlockRows> make_rows(int count);

  Scan scan_;
  ProgressiveScans progressive_scans_;
  CropRenderer renderer_;
  std::vector<std::int16_t> coefficients_;  // All zero between images, unless `is_dirty_`.
  bool is_dirty_ = false;
  std::vector<BlockRows> block_rows_;
};

}  // namespace tarmill::image::jpeg
