#include "loader/outputs/pixel_block.h"

#include <algorithm>

namespace tarmill::loader::outputs {

image::ImageView PixelBlock::at(std::size_t row, int view) const {
  const std::size_t image = static_cast<std::size_t>(view) * count_ + row;
  return image::ImageView::dense(&memory_.bytes[image * size_.bytes()], image::Box::whole(size_));
}

void PixelBlock::finish(std::span<const Row> rows, batch::Batch& batch) {
  auto donor = std::ranges::find_if(rows, [](const Row& row) { return row.outcome.is_good(); });
  if (donor == rows.end()) std::ranges::fill(memory_.bytes, 0);
  for (auto row = rows.begin(); row != rows.end() && donor != rows.end(); ++row) {
    if (row->outcome.is_good()) donor = row;
    for (int view = 0; row != donor && view < views_.value_or(1); ++view)
      image::copy_pixels(at(donor->index, view), at(row->index, view));
  }
  std::vector<std::int64_t> shape{std::ssize(rows), size_.height, size_.width, image::kChannels};
  if (views_) shape.insert(shape.begin(), *views_);
  batch.fields.emplace(
      field_,
      Array{.shape = std::move(shape), .bytes = memory_.bytes, .owner = std::move(memory_.owner)});
}

}  // namespace tarmill::loader::outputs
