#include "common/image/jpeg/crop_renderer.h"

#include <algorithm>
#include <utility>

namespace tarmill::image::jpeg {
namespace {

static_assert(ImageBuffer::kSlackBytes >= kRowSlack * kChannels);

Box mcus_for(const Header& header, Box box) {
  const Size mcu = header.mcu_size();
  const int across = header.luma_blocks.width - 1;
  const int down = header.luma_blocks.height - 1;
  const int top = std::max(box.top - down, 0) / mcu.height;
  const int left = std::max(box.left - across, 0) / mcu.width;
  // libjpeg reads the next row of MCUs one row of pixels sooner than it must, and reports any
  // damage that it finds there.
  const int last_row = std::min(box.bottom() - 1 + 2 * down, header.size.height - 1) / mcu.height;
  const int last_column = std::min(box.right() - 1 + across, header.size.width - 1) / mcu.width;
  return {.top = top, .left = left, .height = last_row - top + 1, .width = last_column - left + 1};
}

}  // namespace

std::uint8_t* CropRenderer::Plane::at(int y, int x) {
  return &samples[kRowSlack] + (y & (2 * kBlockSide * blocks.height - 1)) * stride + (x - left);
}

void CropRenderer::start(const Header& header, Box box) {
  constexpr auto kNaturalOrder = zigzag(kBlockSide);
  box_ = box;
  mcus_ = mcus_for(header, box);
  components_ = static_cast<std::size_t>(header.components);
  row_size_ = 0;
  for (std::size_t i = 0; i < components_; ++i) {
    Plane& plane = planes_[i];
    for (std::size_t k = 0; k < kNaturalOrder.size(); ++k)
      plane.quant_table[kNaturalOrder[k]] = header.component[i].quant_table[k];
    plane.blocks = header.blocks_of(i);
    plane.size = header.samples_of(i);
    plane.left = mcus_.left * plane.blocks.width * kBlockSide;
    plane.groups = (static_cast<std::size_t>(mcus_.width * plane.blocks.width) + kGroupBlocks - 1) /
                   kGroupBlocks;
    plane.stride = static_cast<std::ptrdiff_t>((plane.groups + 1) * kGroupRow);
    grow_to(plane.samples,
            static_cast<std::size_t>(plane.stride * 2 * kBlockSide * plane.blocks.height) +
                2 * kRowSlack);
    row_size_ += static_cast<std::size_t>(plane.blocks.height) * plane.groups * kGroupSize;
  }
  for (Bytes& row : upsampled_) grow_to(row, planes_[0].groups * kGroupRow + 2 * kRowSlack);
  // The output starts at a pixel that starts a chroma sample.
  const int extra = box.left % header.luma_blocks.width;
  out_ = buffer_.view(
      {.top = box.top, .left = box.left - extra, .height = box.height, .width = box.width + extra});
  next_y_ = box.top;
}

BlockRows CropRenderer::block_rows_at(std::int16_t* start) const {
  BlockRows rows{};
  std::size_t row = 0;
  for (const Plane& plane : std::span(planes_).first(components_)) {
    for (int y = 0; y < plane.blocks.height; ++y)
      rows[row++] = std::exchange(start, start + plane.groups * kGroupSize);
  }
  return rows;
}

bool CropRenderer::add_row(int mcu_row, const BlockRows& blocks) {
  if (!transform_row(mcu_row, blocks)) return false;
  // At 4:2:0 the last row of pixels waits for the chroma samples below it.
  const int down = planes_[0].blocks.height;
  const int ready = (mcu_row + 1) * down * kBlockSide - (down - 1);
  const int end = mcu_row + 1 == mcus_.bottom() ? box_.bottom() : std::min(ready, box_.bottom());
  for (; next_y_ < end; ++next_y_) convert_row(next_y_);
  return true;
}

bool CropRenderer::transform_row(int mcu_row, const BlockRows& blocks) {
  const bool is_subsampled = planes_[0].blocks.width > 1;
  bool in_range = true;
  std::size_t block_row = 0;
  for (Plane& plane : std::span(planes_).first(components_)) {
    const int top = mcu_row * plane.blocks.height * kBlockSide;
    for (int y = 0; y < plane.blocks.height; ++y) {
      in_range &= inverse_dct(blocks[block_row++], plane.groups, plane.quant_table,
                              plane.at(top + y * kBlockSide, plane.left), plane.stride);
    }
    if (!is_subsampled || &plane == planes_.data()) continue;
    // At the image's edges, a chroma sample is its own neighbour.
    const int last =
        std::min(plane.size.width, plane.left + static_cast<int>(plane.groups * kGroupRow)) - 1;
    for (int y = top; y < top + kBlockSide; ++y) {
      *plane.at(y, plane.left - 1) = *plane.at(y, plane.left);
      *plane.at(y, last + 1) = *plane.at(y, last);
    }
  }
  return in_range;
}

void CropRenderer::convert_row(int y) {
  const int x = out_.box.left;
  const auto count = static_cast<std::size_t>(out_.box.width);
  auto& [luma, cb, cr] = planes_;
  if (components_ == 1) {
    gray_to_rgb(luma.at(y, x), count, out_.row(y));
    return;
  }
  if (luma.blocks.width == 1) {
    ycc_to_rgb(luma.at(y, x), cb.at(y, x), cr.at(y, x), count, out_.row(y));
    return;
  }

  const bool has_two_rows = luma.blocks.height == 2;
  const int nearer = has_two_rows ? y / 2 : y;
  const int farther = std::clamp(nearer + (y % 2 == 0 ? -1 : 1), 0, cb.size.height - 1);
  for (std::size_t i = 0; i < upsampled_.size(); ++i) {
    Plane& plane = planes_[i + 1];
    upsample_chroma(plane.at(nearer, x / 2), has_two_rows ? plane.at(farther, x / 2) : nullptr,
                    (count + 1) / 2, upsampled_[i].data());
  }
  ycc_to_rgb(luma.at(y, x), upsampled_[0].data(), upsampled_[1].data(), count, out_.row(y));
}

}  // namespace tarmill::image::jpeg
