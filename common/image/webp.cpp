#include "common/image/webp.h"

#include <webp/decode.h>
#include <webp/demux.h>

#include "common/image/alpha.h"

namespace tarmill::image {
namespace {

class WebpCodec final : public Codec {
 public:
  Size open(ByteView bytes) override {
    if (WebPGetFeatures(bytes.data(), bytes.size(), &features_) != VP8_STATUS_OK) {
      throw BadImage("the WebP's header is damaged");
    }
    bytes_ = bytes;
    size_ = {.height = features_.height, .width = features_.width};
    return size_;
  }

  Bytes decode_alpha() override {
    return features_.has_alpha != 0 ? alpha_of(first_frame()) : Bytes();
  }

  // Decodes the whole image, since libwebp's cropping smooths colours differently at the edges.
  ConstImageView decode(Box box, ByteView /*seek_table*/) override {
    const ImageView view = buffer_.view(Box::whole(size_));
    if (features_.has_animation != 0) {
      copy_without_alpha(first_frame(), view);
    } else if (WebPDecodeRGBInto(bytes_.data(), bytes_.size(), view.data, size_.bytes(),
                                 static_cast<int>(view.stride)) == nullptr) {
      throw BadImage("the WebP is damaged or cut short");
    }
    return view.crop(box);
  }

 private:
  // Returns the canvas in RGBA. A still image counts as one frame.
  [[nodiscard]] Bytes first_frame() const {
    const WebPData data{.bytes = bytes_.data(), .size = bytes_.size()};
    const std::unique_ptr<WebPAnimDecoder, decltype(&WebPAnimDecoderDelete)> frames(
        WebPAnimDecoderNew(&data, nullptr), WebPAnimDecoderDelete);
    WebPAnimInfo canvas{};
    std::uint8_t* rgba = nullptr;
    int time = 0;
    if (!frames || WebPAnimDecoderGetInfo(frames.get(), &canvas) == 0 ||
        std::cmp_not_equal(canvas.canvas_width, size_.width) ||
        std::cmp_not_equal(canvas.canvas_height, size_.height) ||
        WebPAnimDecoderGetNext(frames.get(), &rgba, &time) == 0) {
      throw BadImage("the WebP is damaged or cut short");
    }
    return {rgba, rgba + 4 * size_.pixels()};
  }

  ByteView bytes_;
  WebPBitstreamFeatures features_{};
  Size size_;
  ImageBuffer buffer_;
};

}  // namespace

std::unique_ptr<Codec> make_webp_codec() { return std::make_unique<WebpCodec>(); }

ByteView find_webp_chunk(ByteView file, const char* type) {
  const WebPData data{.bytes = file.data(), .size = file.size()};
  const std::unique_ptr<WebPDemuxer, decltype(&WebPDemuxDelete)> chunks(WebPDemux(&data),
                                                                        WebPDemuxDelete);
  WebPChunkIterator found{};
  if (!chunks || WebPDemuxGetChunk(chunks.get(), type, 1, &found) == 0) return {};
  const ByteView chunk(found.chunk.bytes, found.chunk.size);
  WebPDemuxReleaseChunkIterator(&found);
  return chunk;
}

}  // namespace tarmill::image
