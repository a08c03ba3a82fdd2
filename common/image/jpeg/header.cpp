#include "common/image/jpeg/header.h"

#include <numeric>

#include "common/image/codec.h"

namespace tarmill::image::jpeg {
namespace {

enum Marker : std::uint8_t {
  sof0 = 0xC0,   // Start of a baseline frame.
  sof1 = 0xC1,   // Start of an extended sequential frame.
  sof2 = 0xC2,   // Start of a progressive frame.
  dht = 0xC4,    // Huffman tables.
  sos = 0xDA,    // Start of scan.
  dqt = 0xDB,    // Quantization tables.
  dri = 0xDD,    // Restart interval.
  app0 = 0xE0,   // JFIF.
  app14 = 0xEE,  // Adobe.
  app15 = 0xEF,
  com = 0xFE,  // Comment.
};

constexpr std::size_t kTableSlots = Header::kTableSlots;
constexpr std::size_t kCodeLengths = 16;

int big_endian(ByteView bytes) { return bytes[0] * 256 + bytes[1]; }

// Each function below reads a marker segment, and says whether our decoder supports it.

bool read_huffman_tables(ByteView body, Header& header) {
  while (body.size() > kCodeLengths && body[0] < 32 && body[0] % 16U < kTableSlots) {
    const ByteView counts = body.subspan(1, kCodeLengths);
    const std::size_t symbols = std::accumulate(counts.begin(), counts.end(), std::size_t{0});
    if (symbols > 256 || body.size() < 1 + kCodeLengths + symbols) return false;
    header.huffman_tables[body[0] / 16][body[0] % 16] = body.subspan(1, kCodeLengths + symbols);
    body = body.subspan(1 + kCodeLengths + symbols);
  }
  return body.empty();
}

// The scan's components must come in the order of the frame's.
bool read_scan_header(ByteView body, Header& header) {
  if (body.size() < 6 || body.size() != 2U * body[0] + 4) return false;
  const ByteView band = body.last(3);
  header.band = {
      .first = band[0], .last = band[1], .previous_bit = band[2] / 16U, .bit = band[2] % 16U};
  ByteView listed = body.subspan(1, body.size() - 4);
  for (Header::Component& component :
       std::span(header.component).first(static_cast<std::size_t>(header.components))) {
    component.is_in_scan = !listed.empty() && listed[0] == component.id;
    if (!component.is_in_scan) continue;
    const std::size_t dc = listed[1] / 16;
    const std::size_t ac = listed[1] % 16;
    if (std::max(dc, ac) >= kTableSlots) return false;
    component.dc_table = header.huffman_tables[0][dc];
    component.ac_table = header.huffman_tables[1][ac];
    listed = listed.subspan(2);
  }
  return listed.empty();
}

// Reads up to the start of a scan's data. `read_other` gets the segments that may come only before
// the first scan.
template <class ReadOther>
bool read_to_scan(ByteView rest, Header& header, const ReadOther& read_other) {
  while (rest.size() >= 4 && rest[0] == 0xFF) {
    const std::uint8_t marker = rest[1];
    const auto length = static_cast<std::size_t>(big_endian(rest.subspan(2)));
    if (length < 2 || 2 + length > rest.size()) return false;
    const ByteView body = rest.subspan(4, length - 2);
    rest = header.scan = rest.subspan(2 + length);
    if (marker == sos) return read_scan_header(body, header);
    if (marker == dri && body.size() == 2) {
      header.restart_interval = big_endian(body);
    } else if (!(marker == dht ? read_huffman_tables(body, header) : read_other(marker, body))) {
      return false;
    }
  }
  return false;
}

class FrameReader {
 public:
  explicit FrameReader(Header& header) : header_(header) {}

  bool read_segment(std::uint8_t marker, ByteView body) {
    if (marker == sof0 || marker == sof1 || marker == sof2) {
      header_.is_progressive = marker == sof2;
      return read_frame(body);
    }
    if (marker == dqt) return read_quant_tables(body);
    const std::string_view text = text_of(body);
    if (marker == app0 && body.size() >= 14 && text.starts_with({"JFIF\0", 5})) is_jfif_ = true;
    if (marker == app14 && body.size() >= 12 && text.starts_with("Adobe"))
      adobe_transform_ = body[11];
    return marker == com || (marker >= app0 && marker <= app15);
  }

  /// Is called once the first scan's header has been read.
  bool finish() {
    for (std::size_t i = 0; i < frame_.size() / 3; ++i) {
      Header::Component& component = header_.component[i];
      const std::size_t quant_table = frame_[3 * i + 2];
      if (quant_table >= kTableSlots || quant_tables_[quant_table].empty()) return false;
      component.quant_table = quant_tables_[quant_table];
      const bool is_whole = component.is_in_scan && header_.band == Band() &&
                            !component.dc_table.empty() && !component.ac_table.empty();
      if (!is_whole && !header_.is_progressive) return false;
    }
    return is_gray_or_ycbcr();
  }

 private:
  bool read_frame(ByteView body) {
    if (!frame_.empty() || body.size() < 9 || body[0] != 8 || body.size() != 6 + 3U * body[5] ||
        body[5] > kMaxComponents)
      return false;
    header_.size = {.height = big_endian(body.subspan(1)), .width = big_endian(body.subspan(3))};
    header_.components = body[5];
    frame_ = body.subspan(6);
    for (std::size_t i = 0; i < body[5]; ++i) header_.component[i].id = frame_[3 * i];
    const Size luma{.height = frame_[1] % 16, .width = frame_[1] / 16};
    const auto [height, width] = header_.size;
    if (height == 0 || width == 0 || std::max(height, width) > kMaxSide) return false;
    if (header_.components == 1) {
      // A scan of one component is not interleaved.
      header_.luma_blocks = {.height = 1, .width = 1};
      header_.mcu_rows_per_imcu = luma.height;
      return luma.pixels() > 0 && std::max(luma.height, luma.width) <= 4;
    }
    header_.luma_blocks = luma;
    // libjpeg uses no fancy upsampling on an image that has only two columns of chroma.
    const bool is_subsampled =
        luma.width == 2 && (luma.height == 1 || luma.height == 2) && width > 4;
    return header_.components == kMaxComponents && (luma == Size{1, 1} || is_subsampled) &&
           frame_[4] == 0x11 && frame_[7] == 0x11 && frame_[0] < frame_[3] && frame_[3] < frame_[6];
  }

  bool read_quant_tables(ByteView body) {
    constexpr std::size_t kCount = 64;
    for (; body.size() > kCount && body[0] < kTableSlots; body = body.subspan(1 + kCount)) {
      quant_tables_[body[0]] = body.subspan(1, kCount);
    }
    return body.empty();
  }

  // Components with the ids R, G and B fail earlier, because those ids do not ascend.
  [[nodiscard]] bool is_gray_or_ycbcr() const {
    return header_.components == 1 || is_jfif_ || adobe_transform_ == 1;
  }

  Header& header_;
  ByteView frame_;  // Each component's id, sampling factors and quantization table.
  std::array<ByteView, kTableSlots> quant_tables_;
  bool is_jfif_ = false;
  int adobe_transform_ = 1;
};

}  // namespace

std::optional<Header> read_header(ByteView file) {
  if (!text_of(file).starts_with("\xFF\xD8")) return std::nullopt;
  Header header;
  FrameReader frame(header);
  const auto read_other = [&](std::uint8_t marker, ByteView body) {
    return frame.read_segment(marker, body);
  };
  if (!read_to_scan(file.subspan(2), header, read_other) || !frame.finish()) return std::nullopt;
  return header;
}

bool read_next_scan(ByteView rest, Header& header) {
  return read_to_scan(rest, header,
                      [](std::uint8_t /*marker*/, ByteView /*body*/) { return false; });
}

}  // namespace tarmill::image::jpeg
