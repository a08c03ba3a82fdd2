#pragma once

#include <vector>

#include "common/image/jpeg/entropy.h"
#include "common/image/jpeg/unstuffed_scan.h"

namespace tarmill::image::jpeg {

/// The entropy-coded data of an image that has one scan, and a position in it. MCUs are numbered
/// row by row. After any function has returned false, only `start` may be called.
class Scan {
 public:
  /// `seek_table` is one that `make_seek_table` gave for this image, or empty. Any other can lead
  /// to wrong pixels, but to no read out of bounds.
  [[nodiscard]] bool start(const Header& header, ByteView seek_table);

  /// Builds the skip tables, which make skipping many MCUs quicker.
  void prepare_to_skip();
  /// Builds the pair tables, which do the same for decoding.
  void prepare_to_decode();

  [[nodiscard]] bool has_seek_table() const { return spacing_ > 0; }

  /// Moves forwards to an MCU. Without a seek table, it checks every MCU that it skips.
  [[nodiscard]] bool move_to(std::size_t mcu);
  [[nodiscard]] bool decode(std::size_t count, const BlockRows& rows);

  /// Whether the MCU `distance` ahead is quick to reach, so that `decode_pair` can be used.
  [[nodiscard]] bool can_pair(std::size_t distance) const {
    return has_seek_table() && spacing_ < distance && restart_interval_ >= mcus_;
  }
  /// Decodes `count` MCUs from here and `count` from `distance` ahead, and stops after the latter.
  [[nodiscard]] bool decode_pair(std::size_t count, std::size_t distance,
                                 const std::array<BlockRows, 2>& rows);

  /// Returns a seek table of at most `max_bytes`; call it at the start of the scan. Empty if that
  /// is too few bytes, or if the scan has a fault anywhere. docs/formats.md gives the format.
  [[nodiscard]] Bytes make_seek_table(std::size_t max_bytes);

 private:
  [[nodiscard]] bool define_blocks(const Header& header);
  [[nodiscard]] bool restart();
  template <class Walk>
  [[nodiscard]] bool advance(std::size_t count, const Walk& walk);

  std::array<HuffmanTable, kMaxComponents> dc_tables_;
  std::array<HuffmanTable, kMaxComponents> ac_tables_;
  std::size_t ac_tables_used_ = 0;
  std::vector<McuBlock> blocks_;
  std::size_t mcus_ = 0;
  std::size_t restart_interval_ = 0;

  UnstuffedScan data_;
  ByteView seek_entries_;
  std::size_t spacing_ = 0;  // MCUs between seek entries; 0 with no seek table.

  std::size_t mcu_ = 0;
  Cursor cursor_;  // A restart that is due here has yet to be made.
};

}  // namespace tarmill::image::jpeg
