#pragma once

#include <cstdint>

#include "common/base/error.h"
#include "common/image/image.h"

namespace tarmill::image {

inline constexpr std::int64_t kMaxPixels = 120'000'000;
inline constexpr int kMaxSide = 65'500;

/// An image that cannot be decoded. The message is the reason; the caller knows the name.
class BadImage : public ErrorKind<ExitStatus::failed> {
  using ErrorKind::ErrorKind;
};

/// Decodes images of one format, one after another, on one thread.
class Codec {
 public:
  virtual ~Codec() = default;

  /// Reads the header. `bytes` must stay valid until `decode` returns.
  virtual Size open(ByteView bytes) = 0;

  /// Whether the image that is open is one that `as_baseline` would make quicker to decode.
  [[nodiscard]] virtual bool is_progressive() const { return false; }

  /// Whether its samples have more than 8 bits, which `decode` scales down.
  [[nodiscard]] virtual bool is_deep() const { return false; }

  /// The opacity of each of its pixels, row by row, which `decode` ignores. Empty if it has none.
  [[nodiscard]] virtual Bytes decode_alpha() { return {}; }

  /// Returns the pixels of `box`, which equal those of a whole decode and are valid until the next
  /// `open`. At most one call follows each `open`. `seek_table` is empty, or was made from the
  /// bytes that were opened.
  virtual ConstImageView decode(Box box, ByteView seek_table) = 0;
};

}  // namespace tarmill::image
