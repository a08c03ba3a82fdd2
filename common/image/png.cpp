#include "common/image/png.h"

#include <png.h>

#include <array>
#include <csetjmp>
#include <stdexcept>
#include <vector>

#include "common/image/alpha.h"
#include "common/image/png_crop.h"

namespace tarmill::image {
namespace {

class LibpngCodec final : public Codec {
 public:
  LibpngCodec() = default;
  LibpngCodec(const LibpngCodec&) = delete;
  LibpngCodec& operator=(const LibpngCodec&) = delete;
  ~LibpngCodec() override { png_destroy_read_struct(&png_, &info_, nullptr); }

  Size open(ByteView bytes) override {
    png_destroy_read_struct(&png_, &info_, nullptr);
    const auto ignore_warning = [](png_structp, png_const_charp) {};
    png_ = png_create_read_struct(PNG_LIBPNG_VER_STRING, this, on_error, ignore_warning);
    info_ = png_create_info_struct(png_);
    if (info_ == nullptr) throw std::bad_alloc();
    file_ = unread_ = bytes;
    guarded([&] {
      png_set_read_fn(png_, this, read);
      // Text and colour profiles are not used, and may be compressed to any size.
      png_set_keep_unknown_chunks(png_, PNG_HANDLE_CHUNK_NEVER, nullptr, -1);
      png_read_info(png_, info_);
    });
    size_ = {.height = static_cast<int>(png_get_image_height(png_, info_)),
             .width = static_cast<int>(png_get_image_width(png_, info_))};
    return size_;
  }

  [[nodiscard]] bool is_deep() const override { return png_get_bit_depth(png_, info_) > 8; }

  // The simplified interface applies gamma to colours, so only its alpha is taken.
  Bytes decode_alpha() override {
    if ((png_get_color_type(png_, info_) & PNG_COLOR_MASK_ALPHA) == 0 &&
        png_get_valid(png_, info_, PNG_INFO_tRNS) == 0) {
      return {};
    }
    png_image image{.version = PNG_IMAGE_VERSION};
    Bytes rgba(4 * static_cast<std::size_t>(size_.pixels()));
    if (png_image_begin_read_from_memory(&image, file_.data(), file_.size()) != 0) {
      image.format = PNG_FORMAT_RGBA;
      if (png_image_finish_read(&image, nullptr, rgba.data(), 0, nullptr) != 0)
        return alpha_of(rgba);
    }
    throw BadImage("the PNG is damaged: {}", &image.message[0]);
  }

  ConstImageView decode(Box box, ByteView /*seek_table*/) override {
    const ImageView view = buffer_.view(Box::whole(size_));
    rows_.clear();
    for (int y = 0; y < size_.height; ++y) rows_.push_back(view.row(y));
    guarded([&] {
      png_set_expand(png_);
      png_set_scale_16(png_);
      png_set_strip_alpha(png_);
      png_set_gray_to_rgb(png_);
      png_set_interlace_handling(png_);
      png_read_update_info(png_, info_);
      if (png_get_rowbytes(png_, info_) != view.row_bytes())
        png_error(png_, "unknown pixel layout");
      png_read_image(png_, rows_.data());
    });
    return view.crop(box);
  }

 private:
  // libpng reports errors by jumping out of `calls`, which must hold nothing with a destructor.
  template <class Calls>
  void guarded(const Calls& calls) {
    if (setjmp(png_jmpbuf(png_)) != 0) throw BadImage("the PNG is damaged: {}", message_.data());
    calls();
  }

  [[noreturn]] static void on_error(png_structp png, png_const_charp message) {
    auto& text = static_cast<LibpngCodec*>(png_get_error_ptr(png))->message_;
    *fmt::format_to_n(text.data(), text.size() - 1, "{}", message).out = '\0';
    png_longjmp(png, 1);
  }

  static void read(png_structp png, png_bytep into, std::size_t count) {
    ByteView& unread = static_cast<LibpngCodec*>(png_get_io_ptr(png))->unread_;
    if (count > unread.size()) png_error(png, "it is cut short");
    std::copy_n(unread.begin(), count, into);
    unread = unread.subspan(count);
  }

  png_structp png_ = nullptr;
  png_infop info_ = nullptr;
  std::array<char, 200> message_{};
  ByteView file_;
  ByteView unread_;
  Size size_;

  ImageBuffer buffer_;
  std::vector<std::uint8_t*> rows_;
};

class PngCodec final : public Codec {
 public:
  Size open(ByteView bytes) override { return libpng_.open(bytes_ = bytes); }
  [[nodiscard]] bool is_deep() const override { return libpng_.is_deep(); }
  Bytes decode_alpha() override { return libpng_.decode_alpha(); }

  ConstImageView decode(Box box, ByteView /*seek_table*/) override {
    const auto pixels = crop_decoder_.decode(bytes_, box);
    return pixels ? *pixels : libpng_.decode(box, {});
  }

 private:
  ByteView bytes_;
  PngCropDecoder crop_decoder_;
  LibpngCodec libpng_;
};

png_image png_header(Size size, int channels) {
  png_image image{};
  image.version = PNG_IMAGE_VERSION;
  image.width = static_cast<png_uint_32>(size.width);
  image.height = static_cast<png_uint_32>(size.height);
  image.format = channels == 1 ? PNG_FORMAT_GRAY : PNG_FORMAT_RGB;
  image.flags = PNG_IMAGE_FLAG_FAST;
  return image;
}

Bytes write_png(const std::uint8_t* pixels, Size size, int channels, std::ptrdiff_t stride) {
  png_image image = png_header(size, channels);
  png_alloc_size_t length = png_size_limit(size, channels);
  Bytes bytes(length);
  if (png_image_write_to_memory(&image, bytes.data(), &length, 0, pixels,
                                static_cast<png_int_32>(stride), nullptr) == 0) {
    throw std::runtime_error(fmt::format("libpng: {}", &image.message[0]));
  }
  bytes.resize(length);
  return bytes;
}

}  // namespace

std::unique_ptr<Codec> make_png_codec() { return std::make_unique<PngCodec>(); }

std::unique_ptr<Codec> make_libpng_codec() { return std::make_unique<LibpngCodec>(); }

ByteView find_png_chunk(ByteView file, std::string_view type) {
  constexpr std::size_t kSignatureBytes = 8;
  constexpr std::size_t kFrameBytes = 12;  // The length, the type and the checksum.
  for (std::size_t at = kSignatureBytes; at + kFrameBytes <= file.size();) {
    const std::size_t length = png_get_uint_32(&file[at]);
    if (length > file.size() - at - kFrameBytes) break;
    if (text_of(file.subspan(at + 4, 4)) == type) return file.subspan(at + 8, length);
    at += kFrameBytes + length;
  }
  return {};
}

Bytes encode_png(ConstImageView image) {
  return write_png(image.data, image.box.size(), kChannels, image.stride);
}

Bytes encode_gray_png(ByteView pixels, Size size) {
  return write_png(pixels.data(), size, 1, size.width);
}

std::uint64_t png_size_limit(Size size, int channels) {
  const png_image image = png_header(size, channels);
  return PNG_IMAGE_PNG_SIZE_MAX(image);
}

}  // namespace tarmill::image
