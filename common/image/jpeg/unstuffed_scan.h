#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "common/base/bytes.h"

namespace tarmill::image::jpeg {

/// A scan's data without stuffed bytes and restart markers, followed by `kScanPadding` bytes.
class UnstuffedScan {
 public:
  /// Copies the scan that `stuffed` starts with, and returns the rest, from the marker that ends
  /// it.
  ByteView assign(ByteView stuffed);

  [[nodiscard]] const std::uint8_t* data() const { return bytes_.data(); }
  /// The bit at which each restart interval ends. One that no marker ends is left out.
  [[nodiscard]] std::span<const std::uint64_t> ends() const { return ends_; }

  /// Whether `bit` leaves no more of an interval than the bits that pad its last byte.
  [[nodiscard]] bool is_end_of(std::size_t interval, std::uint64_t bit) const {
    return bit <= ends_[interval] && ends_[interval] - bit < 8;
  }

 private:
  Bytes bytes_;
  std::vector<std::uint64_t> ends_;
};

}  // namespace tarmill::image::jpeg
