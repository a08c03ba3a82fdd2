#include "common/image/colour.h"

#include <array>
#include <cmath>
#include <functional>
#include <numeric>

#include "common/image/effect_kernels.h"

namespace tarmill::image {
namespace {

constexpr int kLevels = 256;

/// A lookup table: the output level for each input level.
using Lut = std::array<std::uint8_t, kLevels>;
using Histogram = std::array<int, kLevels>;

// Tabulates `function`, clipping and truncating its results.
template <class Function>
Lut make_lut(Function function) {
  Lut lut;
  for (int level = 0; level < kLevels; ++level) {
    lut[level] = static_cast<std::uint8_t>(std::clamp(static_cast<int>(function(level)), 0, 255));
  }
  return lut;
}

void apply_luts(ConstImageView in, const Lut& red, const Lut& green, const Lut& blue,
                ImageView out) {
  for (int y = out.box.top; y < out.box.bottom(); ++y) {
    const std::uint8_t* from = in.row(y);
    const std::uint8_t* const end = from + in.row_bytes();
    for (std::uint8_t* to = out.row(y); from < end; from += kChannels, to += kChannels) {
      to[0] = red[from[0]];
      to[1] = green[from[1]];
      to[2] = blue[from[2]];
    }
  }
}

template <class Function>
void change_levels(ConstImageView in, Function function, ImageView out) {
  for (int y = out.box.top; y < out.box.bottom(); ++y) {
    std::transform(in.row(y), in.row(y) + in.row_bytes(), out.row(y), function);
  }
}

void apply_luts_from_histograms(ConstImageView in, Lut (*lut_for)(const Histogram&),
                                ImageView out) {
  std::array<Histogram, kChannels> counts{};
  for (int y = in.box.top; y < in.box.bottom(); ++y) {
    const std::uint8_t* const end = in.row(y) + in.row_bytes();
    for (const std::uint8_t* pixel = in.row(y); pixel < end; pixel += kChannels) {
      for (std::size_t channel = 0; channel < kChannels; ++channel)
        ++counts[channel][pixel[channel]];
    }
  }
  apply_luts(in, lut_for(counts[0]), lut_for(counts[1]), lut_for(counts[2]), out);
}

int highest_level(const Histogram& counts) {
  int level = kLevels - 1;
  while (counts[level] == 0) --level;
  return level;
}

Lut autocontrast_lut(const Histogram& counts) {
  int lowest = 0;
  while (counts[lowest] == 0) ++lowest;
  const int spread = highest_level(counts) - lowest;
  if (spread == 0) return make_lut(std::identity());
  const double gain = 255.0 / spread;
  return make_lut([&](int level) { return level * gain - lowest * gain; });
}

Lut equalize_lut(const Histogram& counts) {
  const int step = std::reduce(counts.begin(), counts.begin() + highest_level(counts)) / 255;
  if (step == 0) return make_lut(std::identity());
  Histogram below;
  std::exclusive_scan(counts.begin(), counts.end(), below.begin(), step / 2);
  return make_lut([&](int level) { return below[level] / step; });
}

void blend_from_level(ConstImageView in, std::uint8_t level, float factor, ImageView out) {
  for (int y = out.box.top; y < out.box.bottom(); ++y) {
    std::memset(out.row(y), level, out.row_bytes());
    blend_from_base(in.row(y), factor, {out.row(y), out.row_bytes()});
  }
}

}  // namespace

void adjust_brightness(ConstImageView in, float factor, ImageView out) {
  blend_from_level(in, 0, factor, out);
}

void adjust_contrast(ConstImageView in, float factor, ImageView out) {
  make_gray(in, out);
  std::uint64_t sum = 0;
  for (int y = out.box.top; y < out.box.bottom(); ++y) {
    sum += std::accumulate(out.row(y), out.row(y) + out.row_bytes(), 0U);
  }
  const std::uint64_t count = out.box.size().bytes();
  blend_from_level(in, static_cast<std::uint8_t>((2 * sum + count) / (2 * count)), factor, out);
}

void adjust_saturation(ConstImageView in, float factor, ImageView out) {
  for (int y = out.box.top; y < out.box.bottom(); ++y) {
    gray_row(in.row(y), out.box.width, out.row(y));
    blend_from_base(in.row(y), factor, {out.row(y), out.row_bytes()});
  }
}

void shift_hue(ConstImageView in, double turns, ImageView out) {
  for (int y = out.box.top; y < out.box.bottom(); ++y) {
    shift_hue_row(in.row(y), out.box.width, static_cast<int>(turns * 255), out.row(y));
  }
}

void make_gray(ConstImageView in, ImageView out) {
  for (int y = out.box.top; y < out.box.bottom(); ++y)
    gray_row(in.row(y), out.box.width, out.row(y));
}

void posterize(ConstImageView in, int bits, ImageView out) {
  const auto kept = static_cast<std::uint8_t>(0xFF00 >> bits);
  change_levels(in, [kept](std::uint8_t level) -> std::uint8_t { return level & kept; }, out);
}

void solarize(ConstImageView in, double threshold, ImageView out) {
  if (threshold > 255) {
    copy_pixels(in, out);
    return;
  }
  const auto first = static_cast<std::uint8_t>(std::ceil(threshold));
  change_levels(
      in,
      [first](std::uint8_t level) {
        return level < first ? level : static_cast<std::uint8_t>(~level);
      },
      out);
}

void solarize_add(ConstImageView in, int amount, ImageView out) {
  change_levels(
      in,
      [amount](std::uint8_t level) {
        return level < 128 ? static_cast<std::uint8_t>(level + amount) : level;
      },
      out);
}

void autocontrast(ConstImageView in, ImageView out) {
  apply_luts_from_histograms(in, autocontrast_lut, out);
}

void equalize(ConstImageView in, ImageView out) {
  apply_luts_from_histograms(in, equalize_lut, out);
}

}  // namespace tarmill::image
