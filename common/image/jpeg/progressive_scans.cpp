#include "common/image/jpeg/progressive_scans.h"

#include <algorithm>

namespace tarmill::image::jpeg {
namespace {

// Encoders write about ten. Each is a pass over the image, and libjpeg's codec has the limit.
constexpr int kMaxUsualScans = 64;

bool is_usual(Band band) {
  constexpr unsigned kMaxBit = 4;  // No coefficient then overflows.
  return band.first <= band.last && band.last < 64 && (band.first > 0 || band.last == 0) &&
         band.bit <= kMaxBit && (band.previous_bit == 0 || band.previous_bit == band.bit + 1);
}

HuffmanTable::Kind table_kind_for(Band band) {
  if (band.first == 0) return HuffmanTable::Kind::dc;
  return band.previous_bit == 0 ? HuffmanTable::Kind::progressive_ac
                                : HuffmanTable::Kind::refinement;
}

}  // namespace

bool ProgressiveScans::Component::add(Band band) {
  if (band.first > 0 && lowest_bits[0] == kNoBit) return false;
  const auto bits = std::span(lowest_bits).subspan(band.first, band.last + 1 - band.first);
  const unsigned expected = band.previous_bit == 0 ? kNoBit : band.previous_bit;
  if (std::ranges::count(bits, expected) < std::ssize(bits)) return false;
  std::ranges::fill(bits, band.bit);
  return true;
}

bool ProgressiveScans::decode(Header header, Box crop, std::span<const BlockRows> rows) {
  lay_out(header, crop, rows);
  for (int scans = 1;; ++scans) {
    const ByteView rest = data_.assign(header.scan);
    if (scans > kMaxUsualScans || !decode_scan(header)) return false;
    if (text_of(rest).starts_with("\xFF\xD9")) break;
    if (!read_next_scan(rest, header)) return false;
  }
  return std::ranges::all_of(
      std::span(components_).first(static_cast<std::size_t>(header.components)),
      [](const Component& component) { return std::ranges::max(component.lowest_bits) == 0; });
}

void ProgressiveScans::lay_out(const Header& header, Box crop, std::span<const BlockRows> rows) {
  std::size_t first_row = 0;  // The component's first in `BlockRows`.
  for (std::size_t i = 0; std::cmp_less(i, header.components); ++i) {
    components_[i].lowest_bits.fill(kNoBit);
    Coefficients& coefficients = components_[i].coefficients;
    const auto down = static_cast<std::size_t>(header.blocks_of(i).height);
    const auto across = static_cast<std::size_t>(header.blocks_of(i).width);
    coefficients.columns = static_cast<std::size_t>(header.mcus().width) * across;
    coefficients.rows.assign(static_cast<std::size_t>(header.mcus().height) * down, nullptr);
    coefficients.nonzero.assign(coefficients.rows.size() * coefficients.columns, 0);
    coefficients.left = static_cast<std::size_t>(crop.left) * across;
    coefficients.width = static_cast<std::size_t>(crop.width) * across;
    const std::size_t top = static_cast<std::size_t>(crop.top) * down;
    for (std::size_t y = 0; y < rows.size() * down; ++y)
      coefficients.rows[top + y] = rows[y / down][first_row + y % down];
    first_row += down;
  }
}

bool ProgressiveScans::decode_scan(const Header& header) {
  const Band band = header.band;
  if (!is_usual(band)) return false;
  const bool has_codes = band.first > 0 || band.previous_bit == 0;
  std::array<ScanPart, kMaxComponents> parts;
  std::size_t count = 0;
  Size samples;
  for (std::size_t i = 0; std::cmp_less(i, header.components); ++i) {
    if (!header.component[i].is_in_scan) continue;
    auto& component = components_[i];
    const ByteView table =
        band.first == 0 ? header.component[i].dc_table : header.component[i].ac_table;
    if (!component.add(band) || (has_codes && !component.table.define(table, table_kind_for(band))))
      return false;
    parts[count++] = {.coefficients = &component.coefficients,
                      .table = &component.table,
                      .blocks = header.blocks_of(i)};
    samples = header.samples_of(i);
  }
  if (count > 1 && band.first > 0) return false;

  // In a scan of one component, an MCU is a block.
  Size mcus = header.mcus();
  if (count == 1) {
    parts[0].blocks = {.height = 1, .width = 1};
    mcus = {.height = (samples.height + kBlockSide - 1) / kBlockSide,
            .width = (samples.width + kBlockSide - 1) / kBlockSide};
  }
  return decode_progressive_scan(
      {.data = data_,
       .band = band,
       .mcus = mcus,
       .restart_interval = static_cast<std::size_t>(
           header.restart_interval > 0 ? header.restart_interval : mcus.pixels()),
       .parts = std::span(parts).first(count)});
}

}  // namespace tarmill::image::jpeg
