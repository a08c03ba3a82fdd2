#include "loader/commands/contact_sheet.h"

#include <cmath>

#include "common/image/png.h"
#include "common/image/resample.h"
#include "loader/commands/lettering.h"

namespace tarmill::loader::commands {
namespace {

constexpr int kGap = 4;
constexpr int kMinTile = 96;
constexpr int kMaxTile = 320;
constexpr std::size_t kMaxTiles = 4096;
constexpr int kMaxTextLines = 6;

// Small images grow by a whole factor, so that their pixels stay as they are.
image::Scaling to_tile(image::Box image) {
  const int longer = std::max(image.height, image.width);
  const int tile_side = std::min((kMinTile + longer - 1) / longer * longer, kMaxTile);
  const auto side = [&](std::int64_t length) {
    return std::max(static_cast<int>(length * tile_side / longer), 1);
  };
  return {.from = image,
          .to = {.height = side(image.height), .width = side(image.width)},
          .filter = tile_side < longer ? image::Filter::bilinear : image::Filter::nearest};
}

}  // namespace

void ContactSheet::add(std::span<const image::ConstImageView> images, std::string text) {
  if (buffers_.size() + images.size() > kMaxTiles)
    throw UsageError("a sheet holds at most {} images, views included. Lower --count.", kMaxTiles);
  longest_text_ = std::max(longest_text_, text.size());
  Cell& cell = cells_.emplace_back(Cell{.text = std::move(text)});
  int width = 0;
  for (const image::ConstImageView& image : images) {
    const image::Scaling scaling = to_tile(image.box);
    const image::ImageView tile = buffers_.emplace_back().view(image::Box::whole(scaling.to));
    scaling.apply(image, tile);
    cell.tiles.push_back(tile);
    width += tile.box.width + kGap;
    tiles_size_.height = std::max(tiles_size_.height, tile.box.height + kGap);
  }
  tiles_size_.width = std::max(tiles_size_.width, width);
}

int ContactSheet::columns() const {
  const auto count = static_cast<double>(cells_.size());
  const auto tiles_in_cell = static_cast<double>(cells_.front().tiles.size());
  return static_cast<int>(std::min(count, std::ceil(std::sqrt(count * 4 / 3.0 / tiles_in_cell))));
}

Bytes ContactSheet::as_png() const {
  const int text_width = tiles_size_.width - kGap;
  const auto letters_in_line =
      static_cast<std::size_t>(std::max(text_width / kLetterCell.width, 1));
  const auto lines = static_cast<int>(std::min<std::size_t>(
      (longest_text_ + letters_in_line - 1) / letters_in_line, kMaxTextLines));
  const int text_height = lines * kLetterCell.height;
  const int cell_height = tiles_size_.height + text_height;
  const int count = static_cast<int>(cells_.size());
  const int rows = (count + columns() - 1) / columns();
  image::ImageBuffer buffer;
  const image::ImageView sheet = buffer.view(
      {.height = rows * cell_height + kGap, .width = columns() * tiles_size_.width + kGap});
  image::fill_pixels(sheet, {255, 255, 255});
  for (int i = 0; i < count; ++i) {
    const int top = i / columns() * cell_height + kGap;
    int left = i % columns() * tiles_size_.width + kGap;
    draw_text(cells_[i].text, sheet.crop({.top = top + tiles_size_.height - kGap + 1,
                                          .left = left,
                                          .height = text_height,
                                          .width = text_width}));
    for (image::ConstImageView tile : cells_[i].tiles) {
      tile.box.top = top;
      tile.box.left = std::exchange(left, left + tile.box.width + kGap);
      image::copy_pixels(tile, sheet.crop(tile.box));
    }
  }
  return image::encode_png(sheet);
}

}  // namespace tarmill::loader::commands
