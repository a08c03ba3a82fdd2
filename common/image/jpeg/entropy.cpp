#include "common/image/jpeg/entropy.h"

#include <algorithm>

#include "common/image/jpeg/bit_reader.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "common/image/jpeg/entropy.cpp"
#include "common/image/simd_targets.h"
// clang-format off
#include <hwy/foreach_target.h>
#include <hwy/highway.h>
// clang-format on

HWY_BEFORE_NAMESPACE();
namespace tarmill::image::jpeg::HWY_NAMESPACE {
namespace hn = hwy::HWY_NAMESPACE;
namespace {

constexpr std::size_t kLastIndex = 63;

// Maps a zigzag index to an offset in a block. Indices past the block map to 0, so a code that ends
// the block stores its value where the DC value is written afterwards.
constexpr auto kNaturalOrder = [] {
  std::array<std::uint8_t, 256> offsets{};
  std::ranges::copy(zigzag(kGroupRow), offsets.begin());
  return offsets;
}();

/// Walks the AC codes of one block. With `kStores`, their values go into the block. Otherwise they
/// are skipped. With `kSeveral`, a step takes several codes, by the pair table or the skip table.
template <bool kStores, bool kSeveral>
struct BlockWalk {
  BitReader& reader;
  const HuffmanTable& table;
  std::int16_t* block = nullptr;
  std::size_t index = 0;

  HWY_INLINE void take(const Code& code) {
    index += code.advance;
    const std::size_t at = kNaturalOrder[index];
    const std::int16_t value = reader.take_value(code);
    if constexpr (kStores) block[at] = value;
  }

  // A full block has no EOB code, so near the block's end we go code by code.
  HWY_INLINE void step() {
    if constexpr (kSeveral && kStores) {
      const PairEntry& pair = table.pair_entry(reader.window());
      if (const std::size_t first = index + pair.first_advance; HWY_LIKELY(first < kLastIndex)) {
        block[kNaturalOrder[first]] = pair.first_value;
        take(pair.both);
        return;
      }
    } else if constexpr (kSeveral) {
      const SkipEntry& skip = table.skip_entry(reader.window());
      if (HWY_LIKELY(index + skip.reach < kLastIndex)) {
        reader.drop(skip.bits);
        index += skip.advance;
        return;
      }
    }
    take(table.lookahead_code(reader.window()));
  }

  /// Returns whether the block goes on, after finishing any code too long for the lookahead.
  HWY_INLINE bool has_more() {
    if (HWY_LIKELY(index < kLastIndex)) return true;
    if (HWY_LIKELY(index < Code::kTooLong)) return false;
    index -= Code::kTooLong;
    reader.refill();
    take(table.slow_code(reader.window()));
    reader.refill();
    return index < kLastIndex;
  }

  /// Walks to the block's end. Requires that the reader holds the bits for two steps.
  HWY_INLINE void finish() {
    while ((step(), has_more()) && (step(), has_more())) {
      reader.refill();
      if (step(); !has_more()) break;
    }
  }
};

/// The state of decoding at one position in the scan, kept in registers.
struct ScanReader {
  BitReader reader;
  Cursor& cursor;
  std::size_t faults = 0;

  /// Decodes a block's DC coefficient, and leaves the reader with the bits for two steps.
  HWY_INLINE std::int16_t take_dc(const McuBlock& block) {
    reader.refill();
    const Code& lookahead = block.dc->lookahead_code(reader.window());
    const bool is_fast = lookahead.advance != Code::kTooLong;
    const Code& code = HWY_LIKELY(is_fast) ? lookahead : block.dc->slow_code(reader.window());
    faults |= code.advance;
    const std::int64_t dc = cursor.dc[block.component] += reader.take_value(code);
    if (HWY_UNLIKELY(!is_fast)) reader.refill();
    return static_cast<std::int16_t>(dc);
  }

  /// Updates the cursor after an MCU. Returns false after a fault, or past the run's end.
  HWY_INLINE bool is_valid(const McuRun& run) {
    cursor.bit = reader.bit(run.scan);
    return cursor.bit <= run.end_bit && (faults & Code::kFault) == 0;
  }
};

HWY_INLINE std::int16_t* block_address(const McuBlock& block, const BlockRows& rows,
                                       std::size_t mcu) {
  return rows[block.row] + offset_of_block(mcu * block.columns + block.column);
}

// Each kind of walk is a function of its own, since the compiler then keeps more in registers.
template <bool kStores, bool kSeveral>
HWY_NOINLINE HWY_FLATTEN bool walk_mcus(const McuRun& run, Cursor& cursor, const BlockRows& rows,
                                        std::size_t first) {
  ScanReader scan_reader{.reader = {run.scan, cursor.bit}, .cursor = cursor};
  for (std::size_t mcu = first; mcu < first + run.count; ++mcu) {
    for (const McuBlock& block : run.blocks) {
      const std::int16_t dc = scan_reader.take_dc(block);
      BlockWalk<kStores, kSeveral> walk{scan_reader.reader, *block.ac,
                                        kStores ? block_address(block, rows, mcu) : nullptr};
      walk.finish();
      scan_reader.faults |= walk.index;
      if constexpr (kStores) walk.block[0] = dc;
    }
    if (!scan_reader.is_valid(run)) return false;
  }
  return true;
}

bool skip_mcus(const McuRun& run, Cursor& cursor) {
  return std::ranges::all_of(run.blocks, &HuffmanTable::has_skip_table, &McuBlock::ac)
             ? walk_mcus<false, true>(run, cursor, {}, 0)
             : walk_mcus<false, false>(run, cursor, {}, 0);
}

bool decode_mcus(const McuRun& run, Cursor& cursor, const BlockRows& rows, std::size_t first) {
  return std::ranges::all_of(run.blocks, &HuffmanTable::has_pair_table, &McuBlock::ac)
             ? walk_mcus<true, true>(run, cursor, rows, first)
             : walk_mcus<true, false>(run, cursor, rows, first);
}

using StoringWalk = BlockWalk<true, true>;

// Each lookup waits for the one before, which leaves the processor half idle. This walks two blocks
// at once, until the shorter ends.
HWY_INLINE void walk_together(StoringWalk& a, StoringWalk& b) {
  const auto both_step = [&]() HWY_ATTR {
    a.step();
    b.step();
    return a.index < kLastIndex && b.index < kLastIndex;
  };
  while (both_step() && both_step()) {  // NOLINT(misc-redundant-expression)
    a.reader.refill();
    b.reader.refill();
    if (!both_step()) break;
  }
}

HWY_FLATTEN bool decode_mcus_paired(const McuRun& run, std::array<Cursor, 2>& cursors,
                                    const std::array<BlockRows, 2>& rows) {
  ScanReader upper{.reader = {run.scan, cursors[0].bit}, .cursor = cursors[0]};
  ScanReader lower{.reader = {run.scan, cursors[1].bit}, .cursor = cursors[1]};
  const auto finish = [](ScanReader& scan_reader, StoringWalk& walk, std::int16_t dc) HWY_ATTR {
    if (walk.has_more()) {
      scan_reader.reader.refill();
      walk.finish();
    }
    scan_reader.faults |= walk.index;
    walk.block[0] = dc;
  };
  for (std::size_t mcu = 0; mcu < run.count; ++mcu) {
    for (const McuBlock& block : run.blocks) {
      const std::int16_t upper_dc = upper.take_dc(block);
      const std::int16_t lower_dc = lower.take_dc(block);
      StoringWalk a{upper.reader, *block.ac, block_address(block, rows[0], mcu)};
      StoringWalk b{lower.reader, *block.ac, block_address(block, rows[1], mcu)};
      walk_together(a, b);
      finish(upper, a, upper_dc);
      finish(lower, b, lower_dc);
    }
    if (!upper.is_valid(run) || !lower.is_valid(run)) return false;
  }
  return true;
}

Unstuffed unstuff(ByteView stuffed, std::uint8_t* out) {
  const hn::ScalableTag<std::uint8_t> d;
  const std::size_t lanes = hn::Lanes(d);
  Unstuffed done;
  while (done.read < stuffed.size()) {
    const std::size_t left = stuffed.size() - done.read;
    const auto bytes = HWY_LIKELY(left >= lanes) ? hn::LoadU(d, &stuffed[done.read])
                                                 : hn::LoadN(d, &stuffed[done.read], left);
    hn::StoreU(bytes, d, out + done.written);
    const auto marks = hn::Eq(bytes, hn::Set(d, 0xFF));
    const std::size_t plain =
        hn::AllFalse(d, marks) ? std::min(lanes, left) : hn::FindKnownFirstTrue(d, marks);
    done = {.read = done.read + plain, .written = done.written + plain};
    if (hn::AllFalse(d, marks)) continue;
    if (plain + 1 == left || stuffed[done.read + 1] != 0) break;
    done = {.read = done.read + 2, .written = done.written + 1};
  }
  return done;
}

}  // namespace
}  // namespace tarmill::image::jpeg::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tarmill::image::jpeg {

HWY_EXPORT(unstuff);
HWY_EXPORT(skip_mcus);
HWY_EXPORT(decode_mcus);
HWY_EXPORT(decode_mcus_paired);

Unstuffed unstuff(ByteView stuffed, std::uint8_t* out) {
  return HWY_DYNAMIC_DISPATCH(unstuff)(stuffed, out);
}

bool skip_mcus(const McuRun& run, Cursor& cursor) {
  return HWY_DYNAMIC_DISPATCH(skip_mcus)(run, cursor);
}

bool decode_mcus(const McuRun& run, Cursor& cursor, const BlockRows& rows, std::size_t first) {
  return HWY_DYNAMIC_DISPATCH(decode_mcus)(run, cursor, rows, first);
}

bool decode_mcus_paired(const McuRun& run, std::array<Cursor, 2>& cursors,
                        const std::array<BlockRows, 2>& rows) {
  return HWY_DYNAMIC_DISPATCH(decode_mcus_paired)(run, cursors, rows);
}

}  // namespace tarmill::image::jpeg
#endif
