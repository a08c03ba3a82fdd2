#pragma once

#include <array>
#include <cstdint>

#include "common/image/jpeg/header.h"
#include "common/image/jpeg/huffman_table.h"

/// The Huffman decoding loops. They are compiled for several instruction sets, to use the
/// newer shift instructions.
namespace tarmill::image::jpeg {

/// Blocks lie side by side in groups, so that one vector holds the same row of several.
inline constexpr std::size_t kGroupBlocks = 4;
inline constexpr std::size_t kGroupRow = kGroupBlocks * kBlockSide;
inline constexpr std::size_t kGroupSize = kGroupRow * kBlockSide;

/// Maps each zigzag index to the coefficient's offset in a block whose rows are `stride` apart.
[[nodiscard]] constexpr std::array<std::uint8_t, 64> zigzag(std::size_t stride) {
  std::array<std::uint8_t, 64> offsets{};
  std::size_t count = 0;
  for (std::size_t diagonal = 0; diagonal < 15; ++diagonal) {
    for (std::size_t step = 0; step <= diagonal; ++step) {
      const std::size_t row = diagonal % 2 == 0 ? diagonal - step : step;
      if (row < 8 && diagonal - row < 8)
        offsets[count++] = static_cast<std::uint8_t>(row * stride + diagonal - row);
    }
  }
  return offsets;
}

/// A position in the scan, between two MCUs.
struct Cursor {
  std::uint64_t bit = 0;
  std::array<std::int64_t, kMaxComponents> dc{};  // Each component's DC prediction.
};

/// One of the blocks of an MCU.
struct McuBlock {
  const HuffmanTable* dc = nullptr;
  const HuffmanTable* ac = nullptr;
  std::size_t component = 0;
  std::size_t row = 0;  // An index into `BlockRows`.
  std::size_t column = 0;
  std::size_t columns = 1;  // The blocks that one MCU has in that row.
};

/// Zeroed groups of coefficients for the rows of blocks in one row of MCUs.
using BlockRows = std::array<std::int16_t*, 4>;

/// Where a block starts in a row of groups.
[[nodiscard]] constexpr std::size_t offset_of_block(std::size_t column) {
  return column / kGroupBlocks * kGroupSize + column % kGroupBlocks * kBlockSide;
}

/// The loops check for the scan's end only after each MCU, so this many bytes must be
/// readable beyond it.
inline constexpr std::size_t kScanPadding = 6 * 64 * HuffmanTable::kMaxBits / 8 + 32;

struct Unstuffed {
  std::size_t read = 0;
  std::size_t written = 0;
};

/// Copies a scan up to its first marker, without the zero that is stuffed after each data byte
/// 0xFF. May write into the padding of `out`.
[[nodiscard]] Unstuffed unstuff(ByteView stuffed, std::uint8_t* out);

/// Consecutive MCUs within one restart interval.
struct McuRun {
  const std::uint8_t* scan = nullptr;  // With no stuffed bytes and no markers.
  std::uint64_t end_bit = 0;           // The end of the interval. The cursor must not be past it.
  std::span<const McuBlock> blocks;    // The blocks of one MCU, in the order of the scan.
  std::size_t count = 0;
};

/// The three functions below return false at any fault, and then leave the cursor and the rows in
/// an unspecified state.
[[nodiscard]] bool skip_mcus(const McuRun& run, Cursor& cursor);
/// `first` is the index in `rows` of the run's first MCU.
[[nodiscard]] bool decode_mcus(const McuRun& run, Cursor& cursor, const BlockRows& rows,
                               std::size_t first);

/// Decodes two runs of the same length at once, one from each cursor, which is quicker. Requires
/// the pair tables.
[[nodiscard]] bool decode_mcus_paired(const McuRun& run, std::array<Cursor, 2>& cursors,
                                      const std::array<BlockRows, 2>& rows);

}  // namespace tarmill::image::jpeg
