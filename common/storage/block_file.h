#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "common/base/file.h"

namespace tarmill::storage {

/// Some or all of an object's bytes, in blocks that each carry their own checksum. A hole, a torn
/// write and damage all read as missing, so that any number of processes can share a file with no
/// lock and no sync.
class BlockFile {
 public:
  static constexpr std::uint64_t kStoredBytes = 4096;
  static constexpr std::uint64_t kBlockBytes = kStoredBytes - sizeof(std::uint64_t);
  static constexpr std::uint64_t kBlocksAtOnce = 64;  // Blocks per system call.

  /// The bytes [start, end) of the object.
  struct Range {
    std::uint64_t start = 0;
    std::uint64_t end = 0;
  };

  /// Blocks stored under another `seed` read as missing.
  BlockFile(File file, std::uint64_t seed) : file_(std::move(file)), seed_(seed) {}

  [[nodiscard]] static constexpr std::uint64_t stored_size(std::uint64_t size) {
    return (size + kBlockBytes - 1) / kBlockBytes * kStoredBytes;
  }

  /// Fills the parts of `into` that are stored, and returns the missing ranges, in whole blocks.
  [[nodiscard]] std::vector<Range> read(std::uint64_t offset, std::span<std::uint8_t> into) const;

  /// `bytes` must start at a block's start, and end at a block's end or at the object's.
  void write(std::uint64_t offset, ByteView bytes) const { write(offset, std::span(&bytes, 1)); }
  /// The same for bytes that lie in several `parts`, which must meet at the ends of blocks.
  void write(std::uint64_t offset, std::span<const ByteView> parts) const;
  /// Gives a missing range its place on the disk, which makes long writes cheaper on ext4.
  void allocate(const Range& range) const;
  /// Truncates the file to what an object of `size` bytes needs.
  void end_at(std::uint64_t size) const { file_.resize(stored_size(size)); }

 private:
  /// Blocks to read at once, or to pass over.
  struct Stretch {
    std::uint64_t blocks = 0;
    bool is_hole = false;
  };

  [[nodiscard]] Stretch stretch_from(std::uint64_t number, std::uint64_t end) const;

  File file_;
  std::uint64_t seed_;
};

/// Copies the bytes where `from` and `to` overlap. Both are ranges of one object, at
/// the given offsets.
void copy_overlap(ByteView from, std::uint64_t from_offset, std::span<std::uint8_t> to,
                  std::uint64_t to_offset);

}  // namespace tarmill::storage
