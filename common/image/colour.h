#pragma once

#include "common/image/image.h"

/// Changes of colour, with Pillow's pixels. `in` and `out` have the same box and do not overlap.
/// A factor of 1 changes nothing, and 0 takes the quality away.
namespace tarmill {

void adjust_brightness(ConstView in, float factor, View out);
void adjust_contrast(ConstView in, float factor, View out);
void adjust_saturation(ConstView in, float factor, View out);
/// Requires -0.5 <= turns <= 0.5.
void shift_hue(ConstView in, double turns, View out);
void make_gray(ConstView in, View out);

/// Keeps the highest `bits` bits, from 0 to 8.
void posterize(ConstView in, int bits, View out);
/// Inverts the levels from `threshold` up.
void solarize(ConstView in, double threshold, View out);

/// Stretches each channel to the full range.
void stretch_contrast(ConstView in, View out);
/// Flattens each channel's histogram.
void equalize(ConstView in, View out);

}  // namespace tarmill
