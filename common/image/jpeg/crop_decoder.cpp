#include "common/image/jpeg/crop_decoder.h"

#include <algorithm>
#include <utility>

namespace tarmill::image::jpeg {

std::optional<ConstImageView> CropDecoder::decode(const Header& header, Box box,
                                                  ByteView seek_table) {
  renderer_.start(header, box);
  if (std::exchange(is_dirty_, true)) coefficients_.clear();
  if (!(header.is_progressive ? decode_progressive(header) : decode_sequential(header, seek_table)))
    return std::nullopt;
  is_dirty_ = false;
  return renderer_.pixels();
}

Bytes CropDecoder::make_seek_table(const Header& header, std::size_t max_bytes) {
  return !header.is_progressive && scan_.start(header, {}) ? scan_.make_seek_table(max_bytes)
                                                           : Bytes();
}

// Each row of MCUs is rendered while its coefficients are in the L1 cache.
bool CropDecoder::decode_sequential(const Header& header, ByteView seek_table) {
  // In a smaller scan, building the skip and pair tables takes longer than they save.
  constexpr std::size_t kMinBytesForTables = 16'000;
  if (!scan_.start(header, seek_table)) return false;
  if (header.scan.size() > kMinBytesForTables) {
    scan_.prepare_to_decode();
    if (!scan_.has_seek_table()) scan_.prepare_to_skip();
  }
  const Box mcus = renderer_.mcus();
  const auto rows = make_rows(2);
  const auto mcu_at = [&](int row, int column) {
    return static_cast<std::size_t>(std::int64_t{row} * header.mcus().width + column);
  };
  const auto count = static_cast<std::size_t>(mcus.width);
  const std::size_t row_length = mcu_at(1, 0);
  const bool pairs = scan_.can_pair(row_length);
  for (int row = mcus.top; row < mcus.bottom(); ++row) {
    const bool is_decoded = pairs && (row - mcus.top) % 2 == 1;
    if (!is_decoded) {
      const bool ok = scan_.move_to(mcu_at(row, mcus.left)) &&
                      (pairs && row + 1 < mcus.bottom()
                           ? scan_.decode_pair(count, row_length, {rows[0], rows[1]})
                           : scan_.decode(count, rows[0]));
      if (!ok) return false;
    }
    if (!renderer_.add_row(row, rows[is_decoded ? 1 : 0])) return false;
  }
  // libjpeg reads whole iMCU rows, so check to their end. A seek table vouches for the whole scan.
  const int imcu_rows = header.mcu_rows_per_imcu;
  const int end =
      std::min((mcus.bottom() + imcu_rows - 1) / imcu_rows * imcu_rows, header.mcus().height);
  return scan_.has_seek_table() || scan_.move_to(mcu_at(end, 0));
}

bool CropDecoder::decode_progressive(const Header& header) {
  const Box mcus = renderer_.mcus();
  const auto rows = make_rows(mcus.height);
  if (!progressive_scans_.decode(header, mcus, rows)) return false;
  int mcu_row = mcus.top;
  return std::ranges::all_of(
      rows, [&](const BlockRows& row) { return renderer_.add_row(mcu_row++, row); });
}

std::span<const BlockRows> CropDecoder::make_rows(int count) {
  block_rows_.resize(static_cast<std::size_t>(count));
  grow_to(coefficients_, block_rows_.size() * renderer_.row_size());
  for (std::size_t i = 0; i < block_rows_.size(); ++i)
    block_rows_[i] = renderer_.block_rows_at(&coefficients_[i * renderer_.row_size()]);
  return block_rows_;
}

}  // namespace tarmill::image::jpeg
