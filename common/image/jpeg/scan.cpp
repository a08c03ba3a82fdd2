#include "common/image/jpeg/scan.h"

#include <algorithm>
#include <utility>

namespace tarmill::image::jpeg {
namespace {

constexpr std::size_t kSeekEntryBytes = 4 + 2 * kMaxComponents;

bool fits_a_coefficient(std::int64_t value) { return std::in_range<std::int16_t>(value); }

}  // namespace

bool Scan::start(const Header& header, ByteView seek_table) {
  if (!define_blocks(header)) return false;
  mcus_ = static_cast<std::size_t>(header.mcus().pixels());
  restart_interval_ =
      header.restart_interval > 0 ? static_cast<std::size_t>(header.restart_interval) : mcus_;
  data_.assign(header.scan);
  mcu_ = 0;
  cursor_ = {};
  spacing_ = seek_table.size() < 4 ? 0 : ByteReader(seek_table).get<std::uint32_t>();
  if (spacing_ > 0 && seek_table.size() != 4 + (mcus_ - 1) / spacing_ * kSeekEntryBytes)
    spacing_ = 0;
  seek_entries_ = spacing_ > 0 ? seek_table.subspan(4) : ByteView();
  return true;
}

bool Scan::define_blocks(const Header& header) {
  blocks_.clear();
  ac_tables_used_ = 0;
  std::size_t rows = 0;
  for (std::size_t i = 0; std::cmp_less(i, header.components); ++i) {
    const Header::Component& component = header.component[i];
    // Cb and Cr nearly always share their tables, which saves building them, and saves cache.
    const bool shares = i > 0 &&
                        component.ac_table.data() == header.component[i - 1].ac_table.data() &&
                        component.dc_table.data() == header.component[i - 1].dc_table.data();
    if (!shares) ++ac_tables_used_;
    HuffmanTable& dc = dc_tables_[ac_tables_used_ - 1];
    HuffmanTable& ac = ac_tables_[ac_tables_used_ - 1];
    if (!dc.define(component.dc_table, HuffmanTable::Kind::dc) ||
        !ac.define(component.ac_table, HuffmanTable::Kind::ac)) {
      return false;
    }
    const auto [height, width] = header.blocks_of(i);
    const auto columns = static_cast<std::size_t>(width);
    for (int y = 0; y < height; ++y, ++rows) {
      for (std::size_t x = 0; x < columns; ++x) {
        blocks_.push_back(
            {.dc = &dc, .ac = &ac, .component = i, .row = rows, .column = x, .columns = columns});
      }
    }
  }
  return true;
}

void Scan::prepare_to_skip() {
  for (HuffmanTable& table : std::span(ac_tables_).first(ac_tables_used_)) table.build_skip_table();
}

void Scan::prepare_to_decode() {
  for (HuffmanTable& table : std::span(ac_tables_).first(ac_tables_used_)) table.build_pair_table();
}

// Moves past a restart marker.
bool Scan::restart() {
  const std::size_t ended = mcu_ / restart_interval_ - 1;
  if (!data_.is_end_of(ended, cursor_.bit)) return false;
  cursor_ = {.bit = data_.ends()[ended]};
  return true;
}

template <class Walk>
bool Scan::advance(std::size_t count, const Walk& walk) {
  for (std::size_t done = 0; done < count;) {
    const std::size_t interval = mcu_ / restart_interval_;
    const std::size_t since_restart = mcu_ % restart_interval_;
    if (interval >= data_.ends().size() || (interval > 0 && since_restart == 0 && !restart()))
      return false;
    const McuRun next{.scan = data_.data(),
                      .end_bit = data_.ends()[interval],
                      .blocks = blocks_,
                      .count = std::min(count - done, restart_interval_ - since_restart)};
    if (cursor_.bit > next.end_bit || !walk(next, done)) return false;
    mcu_ += next.count;
    done += next.count;
  }
  return std::ranges::all_of(cursor_.dc, fits_a_coefficient);
}

bool Scan::move_to(std::size_t mcu) {
  if (const std::size_t entry = spacing_ > 0 ? mcu / spacing_ : 0; entry * spacing_ > mcu_) {
    ByteReader stored(seek_entries_.subspan((entry - 1) * kSeekEntryBytes));
    cursor_.bit = stored.get<std::uint32_t>();
    for (std::int64_t& dc : cursor_.dc) dc = stored.get<std::int16_t>();
    mcu_ = entry * spacing_;
  }
  return advance(mcu - mcu_,
                 [&](const McuRun& run, std::size_t) { return skip_mcus(run, cursor_); });
}

bool Scan::decode(std::size_t count, const BlockRows& rows) {
  return advance(count, [&](const McuRun& run, std::size_t done) {
    return decode_mcus(run, cursor_, rows, done);
  });
}

bool Scan::decode_pair(std::size_t count, std::size_t distance,
                       const std::array<BlockRows, 2>& rows) {
  prepare_to_decode();
  std::array cursors{cursor_, cursor_};
  if (!move_to(mcu_ + distance)) return false;
  return advance(count, [&](const McuRun& run, std::size_t) {
    cursors[1] = cursor_;
    const bool ok = cursors[0].bit <= run.end_bit && decode_mcus_paired(run, cursors, rows);
    cursor_ = cursors[1];
    return ok;
  });
}

Bytes Scan::make_seek_table(std::size_t max_bytes) {
  if (max_bytes < 4 + kSeekEntryBytes) return {};
  const std::size_t spacing = (mcus_ - 1) / ((max_bytes - 4) / kSeekEntryBytes + 1) + 1;
  prepare_to_skip();
  ByteWriter table;
  table.put<std::uint32_t>(static_cast<std::uint32_t>(spacing));
  for (std::size_t mcu = spacing; mcu < mcus_; mcu += spacing) {
    if (!move_to(mcu) || !std::in_range<std::uint32_t>(cursor_.bit)) return {};
    table.put<std::uint32_t>(static_cast<std::uint32_t>(cursor_.bit));
    for (const std::int64_t dc : cursor_.dc) table.put<std::int16_t>(static_cast<std::int16_t>(dc));
  }
  return move_to(mcus_) ? std::move(table).take() : Bytes();
}

}  // namespace tarmill::image::jpeg
