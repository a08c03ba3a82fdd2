#pragma once

#include <cstdint>
#include <exception>
#include <memory>
#include <optional>
#include <string>

#include "common/base/bytes.h"
#include "common/storage/object.h"

struct archive;

namespace tarmill {

struct TarMember {
  std::string name;
  std::uint64_t offset = 0;  // Of its data.
  std::uint64_t size = 0;
  std::string link_target;  // Of a hard link, which has no data of its own.
};

/// Walks the headers of an uncompressed tar, stepping over the data. Stricter than tar itself: a
/// shard that is cut anywhere, or goes on after its end, is a `DataError`.
class TarReader {
 public:
  /// Reads `window` bytes at a time. `shard` must outlive the reader.
  TarReader(const Object& shard, std::size_t window);
  TarReader(const TarReader&) = delete;
  TarReader& operator=(const TarReader&) = delete;
  ~TarReader() = default;

  /// The next regular file or hard link; empty after the last.
  [[nodiscard]] std::optional<TarMember> next();

  /// Any member's data, valid until the next call of either function.
  [[nodiscard]] ByteView data(const TarMember& member);

 private:
  struct Callbacks;

  void refuse_other_formats();
  void check_end(std::uint64_t offset);

  const Object& shard_;
  const std::uint64_t size_;
  Bytes window_;
  ByteView in_window_;  // The bytes of the shard that end at `window_end_`.
  std::uint64_t window_end_ = 0;
  std::uint64_t cursor_ = 0;  // Where libarchive reads next.
  Bytes spill_;
  std::exception_ptr read_failure_;
  std::unique_ptr<archive, int (*)(archive*)> archive_;
};

}  // namespace tarmill
