#pragma once

#include <memory>
#include <optional>
#include <string_view>
#include <vector>

#include "common/image/codec.h"

namespace tarmill {

/// Enough of a file's start to tell its format.
inline constexpr std::size_t kMagicBytes = 16;

/// The WebDataset field for a file that starts with `bytes` (`jpg`, `png`, `webp`), if we can
/// decode it.
[[nodiscard]] std::optional<std::string_view> picture_field(ByteView bytes);

/// Chooses the codec from a picture's bytes, whatever its name, and applies the limits on size.
class Decoder final : public Codec {
 public:
  Decoder();

  Size open(ByteView bytes) override;
  ConstView decode(Box box) override { return current_->decode(box); }

 private:
  std::vector<std::unique_ptr<Codec>> codecs_;
  Codec* current_ = nullptr;
};

}  // namespace tarmill
