#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "common/image/jpeg/header.h"
#include "common/image/jpeg/huffman_table.h"
#include "common/image/jpeg/unstuffed_scan.h"

/// The Huffman decoding loops of progressive scans, compiled for several instruction sets.
namespace tarmill::image::jpeg {

/// What the scans so far have told of one component. Only the blocks of a crop keep their values.
/// To read past the others, a refinement needs to know only which of their coefficients are zero.
struct Coefficients {
  std::size_t columns = 0;             // Of blocks, in whole MCUs.
  std::vector<std::uint64_t> nonzero;  // For each block, a bit for each zigzag index.
  std::size_t left = 0;                // The crop's columns of blocks.
  std::size_t width = 0;
  std::vector<std::int16_t*> rows;  // For each row of blocks, the crop's groups; else null.
};

/// A component of a scan.
struct ScanPart {
  Coefficients* coefficients = nullptr;
  const HuffmanTable* table = nullptr;
  Size blocks;  // In one MCU of the scan.
};

struct ProgressiveScan {
  const UnstuffedScan& data;
  Band band;
  Size mcus;
  std::size_t restart_interval = 0;  // In MCUs, and never 0.
  std::span<const ScanPart> parts;   // Only one, unless the band is DC.
};

/// Adds a scan to its components' coefficients. Returns false at any fault, and unless the scan
/// ends with its data. Requires a band that follows on from the earlier scans, and whose `bit` is
/// at most 4.
[[nodiscard]] bool decode_progressive_scan(const ProgressiveScan& scan);

}  // namespace tarmill::image::jpeg
