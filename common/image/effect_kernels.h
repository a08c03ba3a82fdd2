#pragma once

#include <cstdint>
#include <span>

#include "common/image/image.h"

/// The inner loops of colour effects and warps. As in kernels.h, every instruction set gives
/// the same bytes.
namespace tarmill::image {

/// Moves each byte of `base` towards that of `in` by `factor`, or past it; clips and truncates.
void blend_from_base(const std::uint8_t* in, float factor, std::span<std::uint8_t> base);

/// Writes the luma of `width` pixels to all three channels.
void gray_row(const std::uint8_t* in, int width, std::uint8_t* out);

/// Adds `shift` to the 8-bit hue of `width` pixels, modulo 256.
void shift_hue_row(const std::uint8_t* in, int width, int shift, std::uint8_t* out);

/// Evenly spaced points on a line through an image. Whole coordinates are the centres of pixels.
struct SamplePoints {
  float x = 0;
  float y = 0;
  float x_step = 0;
  float y_step = 0;
  int count = 0;
};

/// Interpolates between the four pixels around each point, which `in` must cover, and truncates.
/// Reads one byte past the last of those pixels.
void sample_bilinear(ConstImageView in, const SamplePoints& points, std::uint8_t* out);
/// The same with the sixteen pixels around each point, and the cubic of Pillow's warps. Clips.
void sample_bicubic(ConstImageView in, const SamplePoints& points, std::uint8_t* out);

}  // namespace tarmill::image
