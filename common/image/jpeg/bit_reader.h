#pragma once

#include <cstdint>
#include <cstring>

#include "common/image/jpeg/huffman_table.h"

namespace tarmill::image::jpeg {

/// Reads a scan that has no stuffed bytes. It is always inlined, and so is compiled for the
/// instruction set of each loop that uses it.
class BitReader {
 public:
  [[gnu::always_inline]] BitReader(const std::uint8_t* scan, std::uint64_t bit)
      : next_(scan + bit / 8) {
    refill();
    drop(bit % 8);
  }

  /// Leaves at least 56 bits, with no branch.
  [[gnu::always_inline]] void refill() {
    std::uint64_t bytes = 0;
    std::memcpy(&bytes, next_, sizeof(bytes));
    window_ |= __builtin_bswap64(bytes) >> count_;
    next_ += (63 - count_) / 8;
    count_ |= 56U;
  }

  [[gnu::always_inline]] void drop(std::uint64_t bits) {
    window_ <<= bits;
    count_ -= bits;
  }

  /// Consumes `count` bits, which may be none, and returns them.
  [[gnu::always_inline]] std::uint64_t take(std::uint64_t count) {
    const std::uint64_t bits = window_ >> 1U >> (63 - count);
    drop(count);
    return bits;
  }

  /// Consumes a code and its additional bits, and returns their value.
  [[gnu::always_inline]] std::int16_t take_value(const Code& code) {
    const std::uint64_t bits = code.bits;
    const std::uint64_t both = window_ >> (-bits % 64);
    drop(bits);
    return static_cast<std::int16_t>(both + code.bias);
  }

  [[nodiscard, gnu::always_inline]] std::uint64_t window() const { return window_; }
  [[nodiscard, gnu::always_inline]] std::uint64_t bit(const std::uint8_t* scan) const {
    return static_cast<std::uint64_t>(next_ - scan) * 8 - count_;
  }

 private:
  const std::uint8_t* next_;
  std::uint64_t window_ = 0;
  std::uint64_t count_ = 0;
};

}  // namespace tarmill::image::jpeg
