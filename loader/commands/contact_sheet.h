#pragma once

#include <deque>
#include <span>
#include <string>
#include <vector>

#include "common/image/image.h"

namespace tarmill::loader::commands {

/// A grid with a cell for each sample: its images side by side, and any text below them.
class ContactSheet {
 public:
  /// Copies the images. Throws `UsageError` past a few thousand of them.
  void add(std::span<const image::ConstImageView> images, std::string text);

  /// These two require at least one sample.
  [[nodiscard]] int columns() const;
  [[nodiscard]] Bytes as_png() const;

 private:
  struct Cell {
    std::vector<image::ConstImageView> tiles;
    std::string text;
  };

  std::deque<image::ImageBuffer> buffers_;
  std::vector<Cell> cells_;
  image::Size tiles_size_;  // The room for any cell's tiles, with a gap after each.
  std::size_t longest_text_ = 0;
};

}  // namespace tarmill::loader::commands
