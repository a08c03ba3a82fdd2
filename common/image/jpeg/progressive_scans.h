#pragma once

#include "common/image/jpeg/entropy.h"
#include "common/image/jpeg/progressive_entropy.h"

namespace tarmill::image::jpeg {

/// Decodes the scans of a progressive image, reusing its memory.
class ProgressiveScans {
 public:
  /// Fills the zeroed `rows` of the MCUs in `crop`. Each scan is read to its end, since libjpeg
  /// rejects an image for damage anywhere. Returns false at anything unusual, and unless the scans
  /// give every bit of every coefficient, for libjpeg smooths such an image.
  [[nodiscard]] bool decode(Header header, Box crop, std::span<const BlockRows> rows);

 private:
  static constexpr std::uint8_t kNoBit = 0xFF;

  struct Component {
    Coefficients coefficients;
    HuffmanTable table;
    std::array<std::uint8_t, 64> lowest_bits{};  // Of each coefficient so far, in zigzag order.

    /// Notes the band of a scan. Returns false unless it follows on from those before.
    [[nodiscard]] bool add(Band band);
  };

  void lay_out(const Header& header, Box crop, std::span<const BlockRows> rows);
  [[nodiscard]] bool decode_scan(const Header& header);

  std::array<Component, kMaxComponents> components_;
  UnstuffedScan data_;
};

}  // namespace tarmill::image::jpeg
