#pragma once

#include <memory>
#include <optional>
#include <string_view>
#include <vector>

#include "common/image/codec.h"

namespace tarmill::image {

/// The number of leading bytes that identify a file's format.
inline constexpr std::size_t kMagicBytes = 16;

/// Returns the WebDataset field (such as `jpg` or `png`) for a file that starts with `bytes`. Empty
/// if we cannot decode the format.
[[nodiscard]] std::optional<std::string_view> image_field(ByteView bytes);

/// Chooses the codec from an image's bytes, whatever its name, and applies the limits on size.
class Decoder {
 public:
  /// `others`, if given, gets the images of all the formats that we have no codec for.
  explicit Decoder(std::unique_ptr<Codec> others = nullptr);

  /// See `Codec`.
  Size open(ByteView bytes);
  [[nodiscard]] bool is_progressive() const { return current_->is_progressive(); }
  [[nodiscard]] bool is_deep() const { return current_->is_deep(); }
  [[nodiscard]] Bytes decode_alpha() { return current_->decode_alpha(); }
  ConstImageView decode(Box box, ByteView seek_table = {}) {
    return current_->decode(box, seek_table);
  }

 private:
  std::vector<std::unique_ptr<Codec>> codecs_;  // One for each format, and then `others`.
  Codec* current_ = nullptr;
};

}  // namespace tarmill::image
