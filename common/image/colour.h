#pragma once

#include "common/image/image.h"

/// Colour operations that give the same pixels as Pillow's. `in` and `out` have the same box and do
/// not overlap. A factor of 1 changes nothing, and 0 leaves no brightness, contrast or saturation.
namespace tarmill::image {

void adjust_brightness(ConstImageView in, float factor, ImageView out);
void adjust_contrast(ConstImageView in, float factor, ImageView out);
void adjust_saturation(ConstImageView in, float factor, ImageView out);
/// Requires -0.5 <= turns <= 0.5.
void shift_hue(ConstImageView in, double turns, ImageView out);
void make_gray(ConstImageView in, ImageView out);

/// Keeps the highest `bits` bits, from 0 to 8.
void posterize(ConstImageView in, int bits, ImageView out);
/// Inverts the levels from `threshold` up.
void solarize(ConstImageView in, double threshold, ImageView out);
/// timm's SolarizeAdd: raises the levels below 128 by `amount`, from 0 to 128.
void solarize_add(ConstImageView in, int amount, ImageView out);

/// Stretches each channel to the full range.
void autocontrast(ConstImageView in, ImageView out);
/// Flattens each channel's histogram.
void equalize(ConstImageView in, ImageView out);

}  // namespace tarmill::image
