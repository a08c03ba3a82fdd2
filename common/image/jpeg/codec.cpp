#include "common/image/jpeg/codec.h"

#include "common/image/jpeg/crop_decoder.h"
#include "common/image/jpeg/libjpeg.h"

namespace tarmill::image::jpeg {
namespace {

class JpegCodec final : public Codec {
 public:
  Size open(ByteView bytes) override {
    bytes_ = bytes;
    header_ = read_header(bytes);
    if (header_ && !has_end_marker(header_->scan)) header_.reset();
    return header_ ? header_->size : libjpeg_->open(bytes);
  }

  [[nodiscard]] bool is_progressive() const override { return header_ && header_->is_progressive; }

  ConstImageView decode(Box box, ByteView seek_table) override {
    if (header_) {
      if (const auto pixels = crop_decoder_.decode(*header_, box, seek_table)) return *pixels;
      libjpeg_->open(bytes_);
    }
    return libjpeg_->decode(box, {});
  }

 private:
  ByteView bytes_;
  std::optional<Header> header_;
  CropDecoder crop_decoder_;
  const std::unique_ptr<Codec> libjpeg_ = make_libjpeg_codec();
};

}  // namespace

std::unique_ptr<Codec> make_jpeg_codec() { return std::make_unique<JpegCodec>(); }

Bytes make_seek_table(ByteView image) {
  // Reading a seek table costs as much as skipping a scan of this size.
  constexpr std::size_t kMinScanBytes = 8000;
  thread_local const auto decoder = std::make_unique<CropDecoder>();
  const auto header = read_header(image);
  if (!header || header->scan.size() < kMinScanBytes || header->size.pixels() > kMaxPixels)
    return {};
  return decoder->make_seek_table(*header, header->scan.size() * 3 / 100);
}

}  // namespace tarmill::image::jpeg
