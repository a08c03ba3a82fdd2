#pragma once

#include <array>
#include <cstdint>
#include <span>

#include "common/image/warp.h"

namespace tarmill::augment {

/// A change to a whole image that keeps its size.
struct Operation {
  /// Reinforcement sets store the numbers of the kinds up to `equalize`, which are RandAugment's.
  /// The notes say what `magnitude` means.
  enum class Kind : std::uint8_t {
    identity,
    shear_x,
    shear_y,
    translate_x,  // In pixels, truncated.
    translate_y,
    rotate,      // In degrees.
    brightness,  // Here and in the next three, the factor is 1 + magnitude.
    saturation,
    contrast,
    sharpness,
    posterize,  // The bits that are kept.
    solarize,   // The threshold.
    auto_contrast,
    equalize,
    invert,
    hue,  // In turns.
    grayscale,
    blur,                  // Sigma.
    solarize_add,          // What is added to the levels below 128.
    subpixel_translate_x,  // In pixels, with interpolation.
    subpixel_translate_y,
  };
  static constexpr int kStoredKinds = static_cast<int>(Kind::equalize) + 1;

  Kind kind = Kind::identity;
  double magnitude = 0;

  /// Requires a magnitude within `magnitudes_of(kind)`. `in` and `out` are whole images.
  void apply(image::ConstImageView in, const image::WarpStyle& style, image::ImageView out,
             std::array<image::ImageBuffer, 2>& scratch) const;
};

/// A closed interval: both ends are included.
struct Interval {
  double low = 0;
  double high = 0;

  [[nodiscard]] bool holds(double value) const { return value >= low && value <= high; }
  [[nodiscard]] Interval moved_by(double step) const { return {low + step, high + step}; }
};

/// Returns the magnitudes that an operation of this kind allows.
[[nodiscard]] Interval magnitudes_of(Operation::Kind kind);

/// A few operations, to be applied in turn.
class Operations {
 public:
  static constexpr int kCapacity = 8;

  void add(Operation operation) { items_.at(count_++) = operation; }
  [[nodiscard]] std::span<Operation> all() { return std::span(items_).first(count_); }
  [[nodiscard]] std::span<const Operation> all() const { return std::span(items_).first(count_); }

 private:
  std::array<Operation, kCapacity> items_;
  std::size_t count_ = 0;
};

}  // namespace tarmill::augment
