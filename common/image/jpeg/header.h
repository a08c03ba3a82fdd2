#pragma once

#include <array>
#include <optional>

#include "common/image/image.h"

/// Our own decoder for the JPEGs that datasets are made of: 8-bit, Huffman-coded, progressive or in
/// one scan, and gray or YCbCr at 4:4:4, 4:2:2 or 4:2:0. It gives libjpeg-turbo's pixels, bit for
/// bit. It never rejects an image: on anything unusual it falls back to libjpeg, which decides.
namespace tarmill::image::jpeg {

inline constexpr int kBlockSide = 8;
inline constexpr int kMaxComponents = 3;

/// The coefficients and bits that a scan holds. Only a progressive scan holds less than all.
struct Band {
  unsigned first = 0;  // Zigzag indexes, both included.
  unsigned last = 63;
  unsigned previous_bit = 0;  // The `bit` of the scan that this one refines; 0 for a first scan.
  unsigned bit = 0;           // The lowest bit.

  bool operator==(const Band&) const = default;
};

/// The headers of a JPEG's frame and of one of its scans. Each `ByteView` points into the file.
struct Header {
  static constexpr std::size_t kTableSlots = 4;

  struct Component {
    std::uint8_t id = 0;
    ByteView quant_table;  // 64 values, in zigzag order.
    bool is_in_scan = false;
    ByteView dc_table;  // BITS (16 counts of codes, by length), then HUFFVAL (the symbols).
    ByteView ac_table;  // Either is empty if it is not defined.
  };

  Size size;
  bool is_progressive = false;
  int components = 0;
  std::array<Component, kMaxComponents> component;
  Size luma_blocks;  // Luma's sampling factors. An MCU has one block of each other component.
  int mcu_rows_per_imcu = 1;  // The rows of MCUs that libjpeg reads at once.
  int restart_interval = 0;   // In MCUs; 0 for none.
  std::array<std::array<ByteView, kTableSlots>, 2> huffman_tables;  // For DC, and for AC.
  Band band;
  ByteView scan;  // The entropy-coded data, up to the end of the file.

  /// A component's blocks in one MCU.
  [[nodiscard]] Size blocks_of(std::size_t index) const {
    return index == 0 ? luma_blocks : Size{1, 1};
  }
  /// A component's size in the whole image, in samples.
  [[nodiscard]] Size samples_of(std::size_t index) const {
    const Size step = index == 0 ? Size{1, 1} : luma_blocks;
    return {.height = (size.height + step.height - 1) / step.height,
            .width = (size.width + step.width - 1) / step.width};
  }
  [[nodiscard]] Size mcu_size() const {
    return {.height = kBlockSide * luma_blocks.height, .width = kBlockSide * luma_blocks.width};
  }
  [[nodiscard]] Size mcus() const {
    const Size mcu = mcu_size();
    return {.height = (size.height + mcu.height - 1) / mcu.height,
            .width = (size.width + mcu.width - 1) / mcu.width};
  }
};

/// Returns nothing unless our decoder supports the file, and libjpeg would accept its header.
[[nodiscard]] std::optional<Header> read_header(ByteView file);

/// Moves `header` on to the scan that follows, where `rest` starts at the marker that ended the
/// last one. Returns false if there is none, or anything unusual comes before it.
[[nodiscard]] bool read_next_scan(ByteView rest, Header& header);

}  // namespace tarmill::image::jpeg
