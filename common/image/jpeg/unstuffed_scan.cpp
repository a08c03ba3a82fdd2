#include "common/image/jpeg/unstuffed_scan.h"

#include "common/image/jpeg/entropy.h"

namespace tarmill::image::jpeg {

ByteView UnstuffedScan::assign(ByteView stuffed) {
  constexpr std::uint8_t kFirstRestartMarker = 0xD0;
  grow_to(bytes_, stuffed.size() + kScanPadding);
  ends_.clear();
  for (std::size_t size = 0;; stuffed = stuffed.subspan(2)) {
    const auto [read, written] = unstuff(stuffed, &bytes_[size]);
    stuffed = stuffed.subspan(read);
    if (stuffed.size() < 2) return stuffed;
    size += written;
    ends_.push_back(size * 8);
    if (stuffed[1] != kFirstRestartMarker + (ends_.size() - 1) % 8) return stuffed;
  }
}

}  // namespace tarmill::image::jpeg
