#include "common/image/jpeg/progressive_entropy.h"

#include <bit>
#include <utility>

#include "common/image/jpeg/bit_reader.h"
#include "common/image/jpeg/entropy.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "common/image/jpeg/progressive_entropy.cpp"
#include "common/image/simd_targets.h"
// clang-format off
#include <hwy/foreach_target.h>
#include <hwy/highway.h>
// clang-format on

HWY_BEFORE_NAMESPACE();
namespace tarmill::image::jpeg::HWY_NAMESPACE {
namespace {

constexpr auto kOffsets = zigzag(kGroupRow);

struct Block {
  std::uint64_t& nonzero;
  std::int16_t* values;  // Outside the crop, somewhere to write that nothing reads.
  bool is_kept;
};

/// What starts afresh in each restart interval. The four kinds of scan add a `decode` to it.
struct IntervalReader {
  BitReader reader;
  Band band;
  std::array<std::int64_t, kMaxComponents> dc{};
  unsigned ended_blocks = 0;  // How many more blocks an earlier code has ended.

  /// Leaves the reader with the code's bits and 26 more.
  HWY_INLINE Code next_code(const HuffmanTable& table) {
    reader.refill();
    const Code code = table.lookahead_code(reader.window());
    return HWY_LIKELY(code.advance != Code::kTooLong) ? code : table.slow_code(reader.window());
  }
};

struct FirstDc : IntervalReader {
  HWY_INLINE bool decode(const HuffmanTable& table, std::size_t part, Block block) {
    const Code code = next_code(table);
    const std::int64_t value = (dc[part] += reader.take_value(code)) * (1 << band.bit);
    block.values[0] = static_cast<std::int16_t>(value);
    return code.advance != Code::kFault && std::in_range<std::int16_t>(value);
  }
};

struct RefinedDc : IntervalReader {
  HWY_INLINE bool decode(const HuffmanTable& /*table*/, std::size_t /*part*/, Block block) {
    reader.refill();
    block.values[0] =
        static_cast<std::int16_t>(block.values[0] | static_cast<int>(reader.take(1) << band.bit));
    return true;
  }
};

struct FirstAc : IntervalReader {
  HWY_INLINE bool decode(const HuffmanTable& table, std::size_t /*part*/, Block block) {
    if (ended_blocks > 0) {
      --ended_blocks;
      return true;
    }
    std::uint64_t nonzero = block.nonzero;
    for (unsigned index = band.first - 1; index < band.last;) {
      const Code code = next_code(table);
      const std::int16_t value = reader.take_value(code);
      index += code.advance;
      if (index > band.last) {
        if (code.advance != Code::kEndOfBlock) return false;
        ended_blocks = static_cast<unsigned>(value) - 1;
        break;
      }
      block.values[kOffsets[index]] = static_cast<std::int16_t>(value * (1 << band.bit));
      nonzero |= static_cast<std::uint64_t>(value != 0) << index;
    }
    block.nonzero = nonzero;
    return true;
  }
};

/// A code passes over zeros, and a further bit of each other coefficient on its way follows it.
struct RefinedAc : IntervalReader {
  HWY_INLINE bool decode(const HuffmanTable& table, std::size_t /*part*/, Block block) {
    const std::uint64_t in_band = (~std::uint64_t{0} >> (63 - band.last)) >> band.first
                                                                                 << band.first;
    const std::uint64_t old = block.nonzero & in_band;
    std::uint64_t zeros = ~old & in_band;  // Those that are still ahead.
    std::uint64_t added = 0;
    std::uint64_t further_bits = 0;
    unsigned next = band.first;
    while (ended_blocks == 0 && next <= band.last) {
      const Code code = next_code(table);
      const std::int16_t value = reader.take_value(code);
      if (code.advance >= Code::kFault) {
        if (code.advance == Code::kFault) return false;
        ended_blocks = static_cast<unsigned>(value);
        break;
      }
      zeros = without_lowest(zeros, code.advance - 1U);
      if (zeros == 0) return false;
      const auto index = static_cast<unsigned>(std::countr_zero(zeros));
      zeros &= zeros - 1;
      append(further_bits, index + 1 - std::exchange(next, index + 1) - code.advance);
      block.values[kOffsets[index]] = static_cast<std::int16_t>(value * (1 << band.bit));
      added |= static_cast<std::uint64_t>(value != 0) << index;
    }
    if (ended_blocks > 0) {
      --ended_blocks;
      reader.refill();
      append(further_bits, static_cast<unsigned>(std::popcount(old >> next)));
    }
    block.nonzero |= added;
    if (block.is_kept && further_bits != 0) refine(block.values, old, further_bits);
    return true;
  }

  // Most runs are short, and a branch on their length would often be mispredicted.
  static HWY_INLINE std::uint64_t without_lowest(std::uint64_t bits, unsigned count) {
    constexpr unsigned kUnrolled = 3;
    for (unsigned i = 0; i < kUnrolled; ++i) bits &= bits - static_cast<unsigned>(count > i);
    for (unsigned i = kUnrolled; HWY_UNLIKELY(i < count); ++i) bits &= bits - 1;
    return bits;
  }

  // Requires that the reader holds 32 bits.
  HWY_INLINE void append(std::uint64_t& bits, unsigned count) {
    if (HWY_UNLIKELY(count > 32)) {
      bits = bits << 32U | reader.take(32);
      count -= 32;
      reader.refill();
    }
    bits = bits << count | reader.take(count);
  }

  // Moves each of the `old` coefficients away from zero if its bit is set. The last has the lowest
  // bit.
  HWY_INLINE void refine(std::int16_t* values, std::uint64_t old, std::uint64_t bits) const {
    for (bits = std::rotr(bits, std::popcount(old)); old != 0; old &= old - 1, bits <<= 1U) {
      std::int16_t& value = values[kOffsets[static_cast<std::size_t>(std::countr_zero(old))]];
      const int step = static_cast<int>(bits >> 63U << band.bit);
      value = static_cast<std::int16_t>(value + (value < 0 ? -step : step));
    }
  }
};

using Discard = std::array<std::int16_t, kGroupSize>;

HWY_INLINE Block block_at(Coefficients& coefficients, std::size_t y, std::size_t x,
                          Discard& discard) {
  std::int16_t* const row = coefficients.rows[y];
  const std::size_t column = x - coefficients.left;
  const bool is_kept = row != nullptr && column < coefficients.width;
  return {.nonzero = coefficients.nonzero[y * coefficients.columns + x],
          .values = is_kept ? row + offset_of_block(column) : discard.data(),
          .is_kept = is_kept};
}

template <bool kIsInterleaved, class Reader>
HWY_INLINE bool decode_mcu(Reader& reader, std::span<const ScanPart> parts, std::size_t y,
                           std::size_t x, Discard& discard) {
  if constexpr (!kIsInterleaved)
    return reader.decode(*parts[0].table, 0, block_at(*parts[0].coefficients, y, x, discard));
  bool ok = true;
  for (std::size_t i = 0; i < parts.size(); ++i) {
    const auto down = static_cast<std::size_t>(parts[i].blocks.height);
    const auto across = static_cast<std::size_t>(parts[i].blocks.width);
    for (std::size_t row = y * down; row < (y + 1) * down; ++row) {
      for (std::size_t column = x * across; column < (x + 1) * across; ++column)
        ok &= reader.decode(*parts[i].table, i,
                            block_at(*parts[i].coefficients, row, column, discard));
    }
  }
  return ok;
}

template <class Reader, bool kIsInterleaved>
HWY_NOINLINE HWY_FLATTEN bool decode_intervals(const ProgressiveScan& scan) {
  const auto columns = static_cast<std::size_t>(scan.mcus.width);
  auto mcus_left = static_cast<std::size_t>(scan.mcus.pixels());
  const std::span ends = scan.data.ends();
  if (ends.size() != (mcus_left - 1) / scan.restart_interval + 1) return false;
  const std::uint8_t* const data = scan.data.data();
  Discard discard{};
  std::size_t y = 0;
  std::size_t x = 0;
  for (std::size_t interval = 0; interval < ends.size(); ++interval) {
    Reader reader{{.reader = {data, interval == 0 ? 0 : ends[interval - 1]}, .band = scan.band}};
    const std::size_t count = std::min(mcus_left, scan.restart_interval);
    mcus_left -= count;
    for (std::size_t i = 0; i < count; ++i) {
      if (!decode_mcu<kIsInterleaved>(reader, scan.parts, y, x, discard) ||
          reader.reader.bit(data) > ends[interval]) {
        return false;
      }
      if (++x == columns) x = 0, ++y;
    }
    if (reader.ended_blocks > 0 || !scan.data.is_end_of(interval, reader.reader.bit(data)))
      return false;
  }
  return true;
}

bool decode_progressive_scan(const ProgressiveScan& scan) {
  const bool refines = scan.band.previous_bit > 0;
  if (scan.band.first == 0)
    return refines ? decode_intervals<RefinedDc, true>(scan)
                   : decode_intervals<FirstDc, true>(scan);
  return refines ? decode_intervals<RefinedAc, false>(scan)
                 : decode_intervals<FirstAc, false>(scan);
}

}  // namespace
}  // namespace tarmill::image::jpeg::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tarmill::image::jpeg {

HWY_EXPORT(decode_progressive_scan);

bool decode_progressive_scan(const ProgressiveScan& scan) {
  return HWY_DYNAMIC_DISPATCH(decode_progressive_scan)(scan);
}

}  // namespace tarmill::image::jpeg
#endif
