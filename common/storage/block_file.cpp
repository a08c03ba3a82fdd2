#include "common/storage/block_file.h"

#include <fcntl.h>

#include <algorithm>
#include <array>
#include <utility>

#include "common/base/hash.h"

namespace tarmill::storage {
namespace {

using BlockRun = std::array<std::uint8_t, BlockFile::kBlocksAtOnce * BlockFile::kStoredBytes>;

// A block's checksum. It is never zero, because a hole reads as zero.
std::uint64_t checksum_of(ByteView block, std::uint64_t seed, std::uint64_t number) {
  return hash_bytes(block.first(BlockFile::kBlockBytes), seed + number) | 1U;
}

}  // namespace

void copy_overlap(ByteView from, std::uint64_t from_offset, std::span<std::uint8_t> to,
                  std::uint64_t to_offset) {
  const std::uint64_t start = std::max(from_offset, to_offset);
  const std::uint64_t end = std::min(from_offset + from.size(), to_offset + to.size());
  if (start < end) std::memcpy(&to[start - to_offset], &from[start - from_offset], end - start);
}

std::vector<BlockFile::Range> BlockFile::read(std::uint64_t offset,
                                              std::span<std::uint8_t> into) const {
  std::vector<Range> missing;
  if (into.empty()) return missing;
  const std::uint64_t end = (offset + into.size() + kBlockBytes - 1) / kBlockBytes;
  BlockRun run;
  ByteView stored;
  std::uint64_t stretch_end = 0;
  for (std::uint64_t number = offset / kBlockBytes; number < end; ++number) {
    if (number >= stretch_end) {
      const Stretch stretch = stretch_from(number, end);
      const std::uint64_t size = stretch.is_hole ? 0 : stretch.blocks * kStoredBytes;
      stored = file_.read_up_to(number * kStoredBytes, std::span(run).first(size));
      stretch_end = number + stretch.blocks;
    }
    const ByteView block = stored.first(std::min(stored.size(), kStoredBytes));
    stored = stored.subspan(block.size());
    const std::uint64_t start = number * kBlockBytes;
    const std::uint64_t checksum =
        block.size() < kStoredBytes ? 0
                                    : ByteReader(block.subspan(kBlockBytes)).get<std::uint64_t>();
    if (checksum != 0 && checksum == checksum_of(block, seed_, number)) {
      copy_overlap(block.first(kBlockBytes), start, into, offset);
    } else if (!missing.empty() && missing.back().end == start) {
      missing.back().end += kBlockBytes;
    } else {
      missing.push_back({.start = start, .end = start + kBlockBytes});
    }
  }
  return missing;
}

// Reading a hole has the kernel fill pages with zeros, which also slows the write that follows. A
// range that was never read is a hole but for its first and last block, which its neighbours share.
BlockFile::Stretch BlockFile::stretch_from(std::uint64_t number, std::uint64_t end) const {
  const auto are_holes = [&](std::uint64_t first, std::uint64_t count) {
    return file_.is_hole(first * kStoredBytes, count * kStoredBytes);
  };
  if (!are_holes(number, 1))
    return {.blocks = are_holes(number + 1, 1) ? 1 : std::min(end - number, kBlocksAtOnce)};
  const auto before_last = std::clamp<std::uint64_t>(end - number - 1, 1, kBlocksAtOnce);
  return {.blocks = before_last, .is_hole = are_holes(number, before_last)};
}

void BlockFile::allocate(const Range& range) const {
  // Allocating only saves time, so a file system may refuse it.
  fallocate(file_.descriptor(), FALLOC_FL_KEEP_SIZE, static_cast<off_t>(stored_size(range.start)),
            static_cast<off_t>(stored_size(range.end - range.start)));
}

void BlockFile::write(std::uint64_t offset, std::span<const ByteView> parts) const {
  BlockRun run;
  std::uint64_t first = offset / kBlockBytes;
  std::uint64_t count = 0;
  const auto flush = [&] {
    file_.write_at(first * kStoredBytes, std::span(run).first(count * kStoredBytes));
    first += std::exchange(count, 0);
  };
  for (ByteView bytes : parts) {
    while (!bytes.empty()) {
      const auto block = std::span(run).subspan(count * kStoredBytes, kStoredBytes);
      const ByteView part = bytes.first(std::min(bytes.size(), kBlockBytes));
      bytes = bytes.subspan(part.size());
      std::fill(std::ranges::copy(part, block.begin()).out, block.end(), 0);
      const std::uint64_t checksum = checksum_of(block, seed_, first + count);
      std::memcpy(&block[kBlockBytes], &checksum, sizeof(checksum));
      if (++count == kBlocksAtOnce) flush();
    }
  }
  flush();
}

}  // namespace tarmill::storage
