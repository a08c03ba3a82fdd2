#include "common/image/jpeg/libjpeg.h"

#include <array>
#include <csetjmp>
#include <cstdio>  // jpeglib.h needs FILE.
#include <vector>

// clang-format off
#include <jpeglib.h>
#include <jerror.h>
// clang-format on

namespace tarmill::image::jpeg {
namespace {

// libjpeg upsamples chroma from neighbouring columns, and treats the edges of a crop as edges of
// the image. It also changes method when a crop is only a few columns wide.
constexpr int kSideMargin = 1;
constexpr int kMinCropWidth = 16;

// A file can hold any number of progressive scans, each costing a pass over the image.
constexpr int kMaxScans = 500;

// Adobe's files hold inverted inks.
void cmyk_to_rgb(const std::uint8_t* inks, std::uint8_t* rgb, int pixels) {
  for (int x = 0; x < pixels; ++x, inks += 4, rgb += kChannels) {
    for (int c = 0; c < kChannels; ++c) {
      rgb[c] = static_cast<std::uint8_t>((inks[c] * inks[3] + 127) / 255);
    }
  }
}

class LibjpegCodec final : public Codec {
 public:
  LibjpegCodec() {
    info_.err = jpeg_std_error(&errors_);
    errors_.error_exit = on_error;
    errors_.emit_message = on_message;
    info_.client_data = this;
    progress_.progress_monitor = limit_scans;
  }
  LibjpegCodec(const LibjpegCodec&) = delete;
  LibjpegCodec& operator=(const LibjpegCodec&) = delete;
  ~LibjpegCodec() override { jpeg_destroy_decompress(&info_); }

  Size open(ByteView bytes) override {
    const Size size = read_header(bytes);
    if (has_end_marker({info_.src->next_input_byte, info_.src->bytes_in_buffer})) return size;
    completed_.assign(bytes.begin(), bytes.end());
    completed_.insert(completed_.end(), {0xFF, JPEG_EOI});
    if (size.pixels() > kMaxPixels || !has_all_coefficients(completed_))
      throw BadImage("the JPEG is cut short: it has no end marker");
    return read_header(completed_);
  }

  ConstImageView decode(Box box, ByteView /*seek_table*/) override {
    const bool cmyk = info_.num_components == 4;
    info_.out_color_space = cmyk ? JCS_CMYK : JCS_RGB;
    const ImageView view = buffer_.view(start(box));
    if (cmyk) {
      inks_.resize(std::size_t{info_.output_width} * 4);
      for (int y = box.top; y < box.bottom(); ++y) {
        rows_.assign(1, inks_.data());
        read_rows();
        cmyk_to_rgb(inks_.data(), view.row(y), view.box.width);
      }
    } else {
      rows_.clear();
      for (int y = box.top; y < box.bottom(); ++y) rows_.push_back(view.row(y));
      read_rows();
    }
    return view.crop(box);
  }

 private:
  Size read_header(ByteView bytes) {
    in_header_ = true;
    guarded([&] {
      // A new decompressor each time: an old one keeps the tables of the image before, and would
      // decode a file that lacks its own differently depending on which thread got it.
      jpeg_destroy_decompress(&info_);
      jpeg_create_decompress(&info_);
      info_.progress = &progress_;
      jpeg_mem_src(&info_, bytes.data(), bytes.size());
      jpeg_read_header(&info_, TRUE);
    });
    in_header_ = false;
    return {.height = static_cast<int>(info_.image_height),
            .width = static_cast<int>(info_.image_width)};
  }

  // A file that ends between two scans raises no warning. Nor does one with arithmetic coding,
  // wherever it ends, so that one cannot be vouched for.
  bool has_all_coefficients(ByteView bytes) {
    try {
      read_header(bytes);
      guarded([&] { jpeg_read_coefficients(&info_); });
    } catch (const BadImage&) {
      return false;
    }
    const auto is_exact = [](int missing_bits) { return missing_bits == 0; };
    for (int c = 0; c < info_.num_components; ++c) {
      if (info_.comp_info[c].quant_table == nullptr ||
          (info_.coef_bits != nullptr && !std::ranges::all_of(info_.coef_bits[c], is_exact))) {
        return false;
      }
    }
    return info_.arith_code == FALSE;
  }

  // Moves to the box's first row, and returns the wider box that will be decoded.
  Box start(Box box) {
    const int width = static_cast<int>(info_.image_width);
    const int right = std::min(width, std::max(box.right() + kSideMargin, kMinCropWidth));
    auto left = static_cast<JDIMENSION>(
        std::max(0, std::min(box.left - kSideMargin, right - kMinCropWidth)));
    auto columns = static_cast<JDIMENSION>(right) - left;
    guarded([&] {
      jpeg_start_decompress(&info_);
      jpeg_crop_scanline(&info_, &left, &columns);
      if (box.top > 0) jpeg_skip_scanlines(&info_, static_cast<JDIMENSION>(box.top));
    });
    box.left = static_cast<int>(left);
    box.width = static_cast<int>(columns);
    return box;
  }

  void read_rows() {
    guarded([&] {
      const auto count = static_cast<JDIMENSION>(rows_.size());
      for (JDIMENSION done = 0; done < count;) {
        done += jpeg_read_scanlines(&info_, &rows_[done], count - done);
      }
    });
  }

  // libjpeg reports errors by jumping out of `calls`, which must hold nothing with a destructor.
  template <class Calls>
  void guarded(const Calls& calls) {
    if (setjmp(escape_) != 0) throw BadImage("{}", message_.data());
    calls();
  }

  static LibjpegCodec& self(j_common_ptr info) {
    return *static_cast<LibjpegCodec*>(info->client_data);
  }

  [[noreturn]] static void on_error(j_common_ptr info) {
    info->err->format_message(info, self(info).message_.data());
    std::longjmp(self(info).escape_, 1);
  }

  // Cameras write slightly wrong headers that every viewer accepts. Other warnings mean that
  // libjpeg is about to invent pixels.
  static void on_message(j_common_ptr info, int level) {
    const int code = info->err->msg_code;
    const bool harmless = code == JWRN_JFIF_MAJOR || code == JWRN_ADOBE_XFORM ||
                          code == JWRN_NOT_SEQUENTIAL ||
                          (code == JWRN_EXTRANEOUS_DATA && self(info).in_header_);
    if (level < 0 && !harmless) on_error(info);
  }

  static void limit_scans(j_common_ptr info) {
    LibjpegCodec& codec = self(info);
    if (codec.info_.input_scan_number <= kMaxScans) return;
    *fmt::format_to(codec.message_.data(), "the JPEG has over {} scans", kMaxScans) = '\0';
    std::longjmp(codec.escape_, 1);
  }

  jpeg_decompress_struct info_{};
  jpeg_error_mgr errors_{};
  jpeg_progress_mgr progress_{};
  std::jmp_buf escape_{};
  std::array<char, JMSG_LENGTH_MAX> message_{};
  bool in_header_ = false;
  Bytes completed_;  // A file that lacked only its end marker, with the marker.

  ImageBuffer buffer_;
  std::vector<std::uint8_t*> rows_;
  Bytes inks_;
};

}  // namespace

std::unique_ptr<Codec> make_libjpeg_codec() { return std::make_unique<LibjpegCodec>(); }

}  // namespace tarmill::image::jpeg
