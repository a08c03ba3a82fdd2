#pragma once

#include "common/image/jpeg/entropy.h"
#include "common/image/jpeg/samples.h"

namespace tarmill::image::jpeg {

/// Turns the coefficients of a box into pixels, reusing its memory. It works a row of MCUs at a
/// time, so that the samples stay in the L1 cache.
class CropRenderer {
 public:
  void start(const Header& header, Box box);

  /// The MCUs that hold the box, and the chroma samples around it that upsampling reads.
  [[nodiscard]] Box mcus() const { return mcus_; }
  /// How many coefficients a row of those MCUs takes.
  [[nodiscard]] std::size_t row_size() const { return row_size_; }
  /// Lays a row of MCUs out in the coefficients from `start` on.
  [[nodiscard]] BlockRows block_rows_at(std::int16_t* start) const;

  /// Takes the rows of MCUs in order, and zeroes their coefficients. Returns false as `inverse_dct`
  /// does.
  [[nodiscard]] bool add_row(int mcu_row, const BlockRows& blocks);
  /// The box, once all rows are added. Valid until the next `start`.
  [[nodiscard]] ConstImageView pixels() const { return out_.crop(box_); }

 private:
  /// One component's samples, in a ring buffer of two rows of MCUs.
  struct Plane {
    QuantTable quant_table{};
    Size blocks;             // The component's blocks in one MCU.
    Size size;               // The component's size in the whole image, in samples.
    int left = 0;            // The first column that `samples` holds.
    std::size_t groups = 0;  // The groups of blocks in one row.
    std::ptrdiff_t stride = 0;
    Bytes samples;

    [[nodiscard]] std::uint8_t* at(int y, int x);
  };

  [[nodiscard]] bool transform_row(int mcu_row, const BlockRows& blocks);
  void convert_row(int y);

  Box box_;
  Box mcus_;
  std::size_t components_ = 0;
  std::array<Plane, kMaxComponents> planes_;
  std::size_t row_size_ = 0;
  std::array<Bytes, 2> upsampled_;
  ImageBuffer buffer_;
  ImageView out_;
  int next_y_ = 0;
};

}  // namespace tarmill::image::jpeg
