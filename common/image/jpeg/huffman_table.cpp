#include "common/image/jpeg/huffman_table.h"

#include <algorithm>

namespace tarmill::image::jpeg {
namespace {

// For each kind of table. 8-bit samples give no larger values.
constexpr std::array<unsigned, 4> kMaxValueBits{11, 10, 10, 1};

// Returns a symbol's two entries: for a negative value, and for a positive one.
std::array<Code, 2> codes_for(unsigned symbol, unsigned code, unsigned length,
                              HuffmanTable::Kind kind) {
  using Kind = HuffmanTable::Kind;
  const auto code_with = [&](unsigned value_bits, unsigned advance, unsigned lowest) {
    return Code{.bits = static_cast<std::uint8_t>(length + value_bits),
                .advance = static_cast<std::uint8_t>(advance),
                .bias = static_cast<std::uint16_t>(lowest - (code << value_bits))};
  };
  const bool is_dc = kind == Kind::dc;
  const unsigned value_bits = is_dc ? symbol : symbol % 16;
  const unsigned zeros = symbol / 16;
  if (value_bits > kMaxValueBits[static_cast<std::size_t>(kind)])
    return {code_with(0, Code::kFault, 0), code_with(0, Code::kFault, 0)};
  if (!is_dc && value_bits == 0 && zeros < 15) {
    const Code end = kind == Kind::ac ? code_with(0, Code::kEndOfBlock, 0)
                                      : code_with(zeros, Code::kEndOfBlock, 1U << zeros);
    return {end, end};
  }
  const unsigned advance = is_dc ? 0 : zeros + 1;
  return {code_with(value_bits, advance, 1 - (1U << value_bits)),
          code_with(value_bits, advance, 0)};
}

// `first_bits` are all those of the first code and its value.
PairEntry pair_of(const Code& first, unsigned first_bits, const Code& second) {
  return {.both = {.bits = static_cast<std::uint8_t>(first.bits + second.bits),
                   .advance = static_cast<std::uint8_t>(first.advance + second.advance),
                   .bias = static_cast<std::uint16_t>(second.bias - (first_bits << second.bits))},
          .first_value = static_cast<std::int16_t>(first_bits + first.bias),
          .first_advance = first.advance};
}

}  // namespace

bool HuffmanTable::define(ByteView definition, Kind kind) {
  if (definition.empty()) return false;
  if (kind == kind_ && std::ranges::equal(definition, definition_)) return true;
  definition_.clear();
  kind_ = kind;
  min_slow_length_ = kLookaheadBits;
  has_skip_table_ = has_pair_table_ = false;
  const ByteView symbols = definition.subspan(kMaxCodeLength);
  if (kind == Kind::dc && std::ranges::any_of(symbols, [](int symbol) { return symbol > 15; }))
    return false;

  std::uint32_t rank = 0;
  std::uint32_t code = 0;
  auto* slot = codes_.begin();
  for (unsigned length = 1; length <= kMaxCodeLength; ++length, code *= 2) {
    const std::uint32_t count = definition[length - 1];
    if (code + count >= 1U << length) return false;  // No code may be all ones.
    rank_offsets_[length] = rank - code;
    ends_[length] = (code + count) << (kMaxCodeLength - length);
    for (const std::uint32_t end = rank + count; rank < end; ++rank, ++code) {
      by_rank_[rank] = codes_for(symbols[rank], code, length, kind);
      if (length >= kLookaheadBits) continue;
      if (by_rank_[rank][0].bits > kMaxFastBits)
        min_slow_length_ = std::min(min_slow_length_, length);
      for (const Code& signed_code : by_rank_[rank]) {
        slot = std::fill_n(slot, 1U << (kLookaheadBits - 1 - length),
                           signed_code.bits <= kMaxFastBits ? signed_code : Code());
      }
    }
  }
  std::fill(slot, codes_.end(), Code());
  definition_.assign(definition.begin(), definition.end());
  return true;
}

void HuffmanTable::build_skip_table() {
  if (std::exchange(has_skip_table_, true)) return;
  constexpr unsigned kUnknownBits = kLookaheadBits - kSkipBits;
  for (std::size_t window = 0; window < skip_table_.size(); ++window) {
    unsigned bits = 0;
    unsigned advance = 0;
    while (bits < kSkipBits && advance < Code::kFault) {
      const std::size_t rest = (window << bits) % skip_table_.size();
      const Code& code = codes_[rest << kUnknownBits];
      // The code must lie within the bits that are known. Its value need not.
      const bool is_known = rest << (kMaxCodeLength - kSkipBits) < ends_[kSkipBits - bits];
      if (!is_known || (code.advance & Code::kFault) != 0 || bits + code.bits > kMaxFastBits) break;
      bits += code.bits;
      advance += code.advance;
    }
    skip_table_[window] = {
        .bits = static_cast<std::uint8_t>(bits),
        .advance = static_cast<std::uint8_t>(advance),
        .reach = static_cast<std::uint8_t>(bits == 0 ? Code::kFault : advance % Code::kEndOfBlock)};
  }
}

void HuffmanTable::build_pair_table() {
  if (std::exchange(has_pair_table_, true)) return;
  for (unsigned window = 0; window < pair_table_.size();) {
    const Code first = codes_[window << (kLookaheadBits - kPairBits)];
    if (first.advance >= Code::kFault || first.bits >= kPairBits) {
      const bool is_known = first.advance == Code::kTooLong || is_told_by(first, window, kPairBits);
      pair_table_[window++] =
          is_known ? PairEntry{first} : PairEntry{.first_advance = Code::kFault};
      continue;
    }
    const unsigned left = kPairBits - first.bits;
    const unsigned first_bits = window >> left;
    for (unsigned rest = 0; rest < 1U << left; ++rest) {
      const Code& second = codes_[rest << (kLookaheadBits - left)];
      const bool fits = is_told_by(second, rest, left) && (second.advance & Code::kFault) == 0 &&
                        second.bits <= kMaxFastBits - first.bits;
      pair_table_[window++] = fits ? pair_of(first, first_bits, second) : PairEntry{first};
    }
  }
}

}  // namespace tarmill::image::jpeg
