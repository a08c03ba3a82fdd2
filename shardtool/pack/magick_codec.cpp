#include "shardtool/pack/magick_codec.h"

#include <magick/api.h>

#include <mutex>

#include "common/base/text.h"
#include "common/image/alpha.h"
#include "shardtool/files/image_formats.h"

namespace tarmill::shardtool::pack {
namespace {

void start_magick() {
  static std::once_flag once;
  std::call_once(once, [] {
    InitializeMagickEx(nullptr, MAGICK_OPT_NO_SIGNAL_HANDER, nullptr);
    SetMagickResourceLimit(PixelsResource, image::kMaxPixels);
    SetMagickResourceLimit(WidthResource, image::kMaxSide);
    SetMagickResourceLimit(HeightResource, image::kMaxSide);
    SetMagickResourceLimit(ThreadsResource, 1);  // Files are converted in parallel already.
  });
}

/// Where GraphicsMagick reports an error.
struct MagickFault : ExceptionInfo {
  MagickFault() : ExceptionInfo() { GetExceptionInfo(this); }
  MagickFault(const MagickFault&) = delete;
  MagickFault& operator=(const MagickFault&) = delete;
  ~MagickFault() { DestroyExceptionInfo(this); }
};

using MagickImage = std::unique_ptr<Image, decltype(&DestroyImageList)>;

class MagickCodec final : public image::Codec {
 public:
  image::Size open(ByteView bytes) override {
    const auto format = files::converted_format(bytes);
    if (!format) throw image::BadImage("it is {}", bytes.empty() ? "empty" : "of no known format");
    start_magick();
    MagickFault fault;
    const auto checked = [&](Image* made) {
      MagickImage owned(made, DestroyImageList);
      if (owned && fault.severity < ErrorException) return owned;
      throw image::BadImage("the {} is damaged: {}", *format,
                            fault.reason == nullptr ? "it has no image" : fault.reason);
    };
    const std::unique_ptr<ImageInfo, decltype(&DestroyImageInfo)> info(CloneImageInfo(nullptr),
                                                                       DestroyImageInfo);
    // Naming the coder keeps a file from choosing another, some of which run programs.
    *fmt::format_to(&info->magick[0], "{}", *format) = '\0';
    *fmt::format_to(&info->filename[0], "{}:", *format) = '\0';
    info->subrange = 1;
    // Once the pixels are read, the depth is that of GraphicsMagick's own samples.
    is_deep_ = checked(PingBlob(info.get(), bytes.data(), bytes.size(), &fault))->depth > 8;
    MagickImage frame = checked(BlobToImage(info.get(), bytes.data(), bytes.size(), &fault));
    has_alpha_ = frame->matte != MagickFalse;
    // The first frame of a GIF may cover only a part of its screen.
    if (format == "GIF") frame = checked(on_its_screen(*frame, &fault));
    frame = checked(AutoOrientImage(frame.get(), frame->orientation, &fault));
    size_ = {.height = static_cast<int>(frame->rows), .width = static_cast<int>(frame->columns)};
    rgba_.resize(4 * static_cast<std::size_t>(size_.pixels()));
    if (TransformColorspace(frame.get(), RGBColorspace) == MagickFail ||
        DispatchImage(frame.get(), 0, 0, frame->columns, frame->rows, "RGBA", CharPixel,
                      rgba_.data(), &fault) == MagickFail) {
      throw image::BadImage("the colours of the {} cannot be read", *format);
    }
    return size_;
  }

  [[nodiscard]] bool is_deep() const override { return is_deep_; }
  Bytes decode_alpha() override { return has_alpha_ ? image::alpha_of(rgba_) : Bytes(); }

  image::ConstImageView decode(image::Box box, ByteView /*seek_table*/) override {
    const image::ImageView view = buffer_.view(image::Box::whole(size_));
    image::copy_without_alpha(rgba_, view);
    return view.crop(box);
  }

 private:
  static Image* on_its_screen(Image& frame, ExceptionInfo* fault) {
    frame.compose = CopyCompositeOp;
    if (frame.matte != MagickFalse) frame.background_color.opacity = TransparentOpacity;
    RectangleInfo screen = frame.page;
    screen.width = std::max(screen.width, frame.columns + static_cast<unsigned long>(screen.x));
    screen.height = std::max(screen.height, frame.rows + static_cast<unsigned long>(screen.y));
    return ExtentImage(&frame, &screen, fault);
  }

  image::Size size_;
  bool is_deep_ = false;
  bool has_alpha_ = false;
  Bytes rgba_;
  image::ImageBuffer buffer_;
};

}  // namespace

std::unique_ptr<image::Codec> make_magick_codec() { return std::make_unique<MagickCodec>(); }

std::optional<image::Colour> parse_colour(const std::string& text) {
  image::Colour colour{};
  if (const auto parts = split(text, ","); parts.size() == colour.size()) {
    for (std::size_t c = 0; c < colour.size(); ++c) {
      const std::int64_t value = parse_integer(trimmed(parts[c])).value_or(-1);
      if (value < 0 || value > 255) return std::nullopt;
      colour[c] = static_cast<std::uint8_t>(value);
    }
    return colour;
  }
  start_magick();
  MagickFault fault;
  PixelPacket found{};
  if (text.empty() || QueryColorDatabase(text.c_str(), &found, &fault) == MagickFalse ||
      found.opacity != OpaqueOpacity) {
    return std::nullopt;
  }
  return image::Colour{ScaleQuantumToChar(found.red), ScaleQuantumToChar(found.green),
                       ScaleQuantumToChar(found.blue)};
}

}  // namespace tarmill::shardtool::pack
