#include "common/image/netpbm.h"

#include <charconv>

#include "common/base/text.h"

namespace tarmill::image {
namespace {

constexpr std::string_view kNetpbmSpaces = " \t\n\v\f\r";

// Consumes spaces and comments, a positive number, and the one space that must follow it.
int take_header_number(std::string_view& text) {
  while (!text.empty() && (text[0] == '#' || is_among(text[0], kNetpbmSpaces)))
    text.remove_prefix(text[0] == '#' ? std::min(text.find_first_of("\r\n"), text.size()) : 1);
  int number = 0;
  const char* const end = std::from_chars(text.begin(), text.end(), number).ptr;
  if (number <= 0 || end == text.end() || !is_among(*end, kNetpbmSpaces))
    throw BadImage("the header of the PPM or PGM is damaged");
  text = {end + 1, text.end()};
  return number;
}

class NetpbmCodec final : public Codec {
 public:
  Size open(ByteView bytes) override {
    channels_ = bytes[1] == '5' ? 1 : kChannels;
    std::string_view rest = text_of(bytes).substr(2);
    size_.width = take_header_number(rest);
    size_.height = take_header_number(rest);
    maximum_ = take_header_number(rest);
    samples_ = bytes_of(rest);
    if (maximum_ > 0xFFFF) throw BadImage("the PPM or PGM has more than 16 bits");
    if (std::cmp_less(samples_.size() / (channels_ * sample_bytes()), size_.pixels()))
      throw BadImage("the PPM or PGM is cut short");
    return size_;
  }

  [[nodiscard]] bool is_deep() const override { return maximum_ > 0xFF; }

  ConstImageView decode(Box box, ByteView /*seek_table*/) override {
    const ImageView view = buffer_.view(box);
    if (channels_ == kChannels && maximum_ == 0xFF) {
      copy_pixels(ConstImageView::dense(samples_.data(), Box::whole(size_)), view);
      return view;
    }
    for (int y = box.top; y < box.bottom(); ++y) {
      for (int x = box.left; x < box.right(); ++x) {
        const auto first = (static_cast<std::size_t>(y) * size_.width + x) * channels_;
        for (std::size_t c = 0; c < kChannels; ++c)
          view.at(y, x)[c] = scaled(first + std::min(c, channels_ - 1));
      }
    }
    return view;
  }

 private:
  [[nodiscard]] std::size_t sample_bytes() const { return is_deep() ? 2 : 1; }

  [[nodiscard]] std::uint8_t scaled(std::size_t sample) const {
    const int value =
        is_deep() ? (samples_[2 * sample] << 8) + samples_[2 * sample + 1] : samples_[sample];
    return static_cast<std::uint8_t>((std::min(value, maximum_) * 0xFF + maximum_ / 2) / maximum_);
  }

  Size size_;
  std::size_t channels_ = kChannels;
  int maximum_ = 0xFF;
  ByteView samples_;
  ImageBuffer buffer_;
};

}  // namespace

std::unique_ptr<Codec> make_netpbm_codec() { return std::make_unique<NetpbmCodec>(); }

}  // namespace tarmill::image
