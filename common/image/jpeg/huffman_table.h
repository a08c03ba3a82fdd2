#pragma once

#include <array>
#include <cstdint>

#include "common/base/bytes.h"

namespace tarmill::image::jpeg {

/// A table entry for one Huffman code and the additional bits that follow it, which hold a value.
struct alignas(4) Code {
  /// Special values of `advance`. Each moves the zigzag index past the block's last coefficient, so
  /// that one test ends the block, and the index then tells why. A run of zeros that overshoots the
  /// block looks like a fault, as it should.
  static constexpr std::uint8_t kFault = 64;
  static constexpr std::uint8_t kEndOfBlock = 128;
  static constexpr std::uint8_t kTooLong = 192;  // The code does not fit the lookahead table.

  std::uint8_t bits = 0;            // The length of the code and its additional bits.
  std::uint8_t advance = kTooLong;  // Zigzag steps from the previous coefficient to this one.
  /// Adding `bias` to those `bits` bits, read as a number, gives the value. A value's first bit
  /// tells its sign, so a lookup takes that bit along with the code.
  std::uint16_t bias = 0;
};

/// Several consecutive codes that can be skipped in one step.
struct alignas(4) SkipEntry {
  std::uint8_t bits = 0;
  std::uint8_t advance = 0;
  /// `advance` without an EOB. Past the end of any block if the entry cannot be used.
  std::uint8_t reach = 0;
};

/// Two consecutive codes that can be decoded in one step. A lone code has a zero for its first
/// value, which goes where no value has been stored yet.
struct alignas(8) PairEntry {
  Code both;  // Consumes the two, and gives the second value.
  std::int16_t first_value = 0;
  /// Past the end of any block if the entry cannot be used.
  std::uint8_t first_advance = 1;
};

/// The decoding tables for one Huffman table of a JPEG. A `window` holds the next bits of the scan,
/// with the first one highest.
class HuffmanTable {
 public:
  static constexpr unsigned kMaxFastBits = 18;  // Three such codes fit in one refill.
  static constexpr unsigned kMaxBits = 30;

  /// In a progressive scan, the value of a code that ends a block is the number of blocks that it
  /// ends.
  enum class Kind : std::uint8_t { dc, ac, progressive_ac, refinement };

  /// Builds the tables from BITS and HUFFVAL, unless it holds that definition already. Returns
  /// false if the definition is not a valid prefix code.
  [[nodiscard]] bool define(ByteView definition, Kind kind);
  /// These two tables repay their cost only over a few kilobytes of scan.
  void build_skip_table();
  void build_pair_table();
  [[nodiscard]] bool has_skip_table() const { return has_skip_table_; }
  [[nodiscard]] bool has_pair_table() const { return has_pair_table_; }

  [[nodiscard]] const Code& lookahead_code(std::uint64_t window) const {
    return codes_[window >> (64 - kLookaheadBits)];
  }
  [[nodiscard]] const SkipEntry& skip_entry(std::uint64_t window) const {
    return skip_table_[window >> (64 - kSkipBits)];
  }
  [[nodiscard]] const PairEntry& pair_entry(std::uint64_t window) const {
    return pair_table_[window >> (64 - kPairBits)];
  }

  /// Decodes a code that is too long for the lookahead table. Inline, because a call would cost the
  /// decoding loops their registers.
  [[nodiscard]] const Code& slow_code(std::uint64_t window) const {
    const auto next = static_cast<std::uint32_t>(window >> (64 - kMaxCodeLength));
    for (unsigned length = min_slow_length_; length <= kMaxCodeLength; ++length) {
      if (next >= ends_[length]) continue;
      const std::uint32_t rank = (next >> (kMaxCodeLength - length)) + rank_offsets_[length];
      return by_rank_[rank][(window >> (63 - length)) % 2];
    }
    return kNoCode;
  }

 private:
  static constexpr unsigned kLookaheadBits = 11;
  static constexpr unsigned kSkipBits = 10;
  static constexpr unsigned kPairBits = 10;  // A further bit costs more in cache than it saves.
  static constexpr unsigned kMaxCodeLength = 16;
  static constexpr Code kNoCode{.bits = 1, .advance = Code::kFault};

  /// Whether a `window` of that many `bits` is enough to tell that `code` comes next. A lookup
  /// needs the code itself, and the sign of any value.
  [[nodiscard]] bool is_told_by(const Code& code, unsigned window, unsigned bits) const {
    const unsigned longest = code.advance == Code::kEndOfBlock ? bits : bits - 1;
    return window << (kMaxCodeLength - bits) < ends_[longest];
  }

  std::array<Code, 1U << kLookaheadBits> codes_;
  std::array<SkipEntry, 1U << kSkipBits> skip_table_;
  std::array<PairEntry, 1U << kPairBits> pair_table_;
  /// Indexed by the code's rank, and then by the bit that follows the code.
  std::array<std::array<Code, 2>, 256> by_rank_;
  /// For each length, the end of the codes up to that length, left-aligned in 16 bits.
  std::array<std::uint32_t, kMaxCodeLength + 1> ends_{};
  std::array<std::uint32_t, kMaxCodeLength + 1> rank_offsets_{};
  unsigned min_slow_length_ = 0;  // Of the codes that are not in the lookahead table.
  Bytes definition_;
  Kind kind_ = Kind::dc;
  bool has_skip_table_ = false;
  bool has_pair_table_ = false;
};

}  // namespace tarmill::image::jpeg
