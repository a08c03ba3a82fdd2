#pragma once

#include <memory>
#include <optional>
#include <string_view>
#include <vector>

#include "common/image/codec.h"

namespace tarmill::image {

/// The number of leading bytes that identify a file's format.
inline constexpr std::size_t kMagicBytes = 16;

/// Returns the WebDataset field (`jpg`, `png` or `webp`) for a file that starts with `bytes`. Empty
/// if we cannot decode the format.
[[nodiscard]] std::optional<std::string_view> image_field(ByteView bytes);

/// Chooses the codec from an image's bytes, whatever its name, and applies the limits on size.
class Decoder {
 public:
  Decoder();

  /// See `Codec`.
  Size open(ByteView bytes);
  [[nodiscard]] bool is_progressive() const { return current_->is_progressive(); }
  ConstImageView decode(Box box, ByteView seek_table = {}) {
    return current_->decode(box, seek_table);
  }

 private:
  std::vector<std::unique_ptr<Codec>> codecs_;
  Codec* current_ = nullptr;
};

}  // namespace tarmill::image
