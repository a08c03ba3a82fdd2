#pragma once

#include <span>
#include <string>

#include "common/base/buffer_pool.h"
#include "common/batch/batch.h"
#include "loader/outputs/row.h"

namespace tarmill::loader::outputs {

/// The images of one field of a batch, in the memory in which they will be sent.
class PixelBlock {
 public:
  /// The field is [views, count, height, width, 3], or lacks the first if `views` is empty.
  PixelBlock(std::string field, std::optional<int> views, std::size_t count, image::Size size)
      : field_(std::move(field)), views_(views), count_(count), size_(size) {}

  [[nodiscard]] const std::string& field() const { return field_; }
  [[nodiscard]] std::size_t sample_bytes() const {
    return static_cast<std::size_t>(views_.value_or(1)) * size_.bytes();
  }
  /// `memory` has `sample_bytes()` for each sample.
  void use(Buffer memory) { memory_ = std::move(memory); }

  [[nodiscard]] image::ImageView at(std::size_t row, int view = 0) const;

  /// Adds the field to `batch`. A bad row gets a neighbour's pixels, so that batch statistics see
  /// only real images.
  void finish(std::span<const Row> rows, batch::Batch& batch);

 private:
  std::string field_;
  std::optional<int> views_;
  std::size_t count_;
  image::Size size_;
  Buffer memory_;
};

}  // namespace tarmill::loader::outputs
