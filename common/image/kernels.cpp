#include "common/image/kernels.h"

#include <array>

#include "common/image/simd_targets.h"
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "common/image/kernels.cpp"
// clang-format off
#include <hwy/foreach_target.h>  // Includes this file again for each target.
#include "common/image/simd_blocks-inl.h"
// clang-format on

HWY_BEFORE_NAMESPACE();
namespace tarmill::image::HWY_NAMESPACE {
namespace hn = hwy::HWY_NAMESPACE;
namespace {

constexpr int kHalf = 1 << (kWeightBits - 1);

// Puts two weights into every 32-bit lane.
template <class D>
HWY_INLINE auto weight_pair(D d, const std::int16_t* weights) {
  std::int32_t both = 0;
  std::memcpy(&both, weights, sizeof both);
  return hn::BitCast(hn::Repartition<std::int16_t, D>(), hn::Set(d, both));
}

// Adds to each 32-bit lane of `sum` the dot product of a pair of 16-bit values and two weights.
template <class D, class Pairs, class Weights>
HWY_INLINE hn::Vec<D> add_products(D d, hn::Vec<D> sum, Pairs pairs, Weights weights) {
  return hn::Add(sum,
                 hn::WidenMulPairwiseAdd(d, hn::BitCast(hn::DFromV<Weights>(), pairs), weights));
}

// Turns fixed-point sums into 8-bit levels. Clips, since filters with negative weights overshoot.
template <class D8, class Sums>
HWY_INLINE hn::Vec<D8> levels(D8 d8, Sums a, Sums b, Sums c, Sums d) {
  const hn::Repartition<std::int16_t, D8> d16;
  const auto two = [&](Sums first, Sums second) HWY_ATTR {
    return blocks::narrowed(d16, hn::ShiftRight<kWeightBits>(first),
                            hn::ShiftRight<kWeightBits>(second));
  };
  return blocks::narrowed(d8, two(a, b), two(c, d));
}

// A fixed `kPairs` lets the loop over taps unroll; 0 stands for any number of pairs.
template <int kPairs>
void blend_rows_by(const std::uint8_t* first_row, std::ptrdiff_t stride, RowWeights weights,
                   std::span<std::uint8_t> out) {
  const blocks::Tag<std::uint8_t, 4> d8;
  const hn::Repartition<std::int32_t, decltype(d8)> d32;
  const int pairs = kPairs == 0 ? (weights.count + 1) / 2 : kPairs;
  const std::ptrdiff_t last_step = weights.count % 2 == 0 ? stride : 0;
  const auto blend = [&](const std::uint8_t* row, auto load) HWY_ATTR {
    const auto zero = hn::Zero(d8);
    auto sum0 = hn::Set(d32, kHalf);
    auto sum1 = sum0;
    auto sum2 = sum0;
    auto sum3 = sum0;
    for (std::ptrdiff_t k = 0; k < pairs; ++k) {
      const auto a = load(row + 2 * k * stride);
      const auto b = load(row + 2 * k * stride + (k + 1 < pairs ? stride : last_step));
      const auto both = weight_pair(d32, weights.values + 2 * k);
      const auto lower = hn::InterleaveLower(d8, a, b);
      const auto upper = hn::InterleaveUpper(d8, a, b);
      sum0 = add_products(d32, sum0, hn::InterleaveLower(d8, lower, zero), both);
      sum1 = add_products(d32, sum1, hn::InterleaveUpper(d8, lower, zero), both);
      sum2 = add_products(d32, sum2, hn::InterleaveLower(d8, upper, zero), both);
      sum3 = add_products(d32, sum3, hn::InterleaveUpper(d8, upper, zero), both);
    }
    return levels(d8, sum0, sum1, sum2, sum3);
  };
  const std::size_t lanes = hn::Lanes(d8);
  if (out.size() < lanes) {
    const auto load = [&](const std::uint8_t* at)
                          HWY_ATTR { return hn::LoadN(d8, at, out.size()); };
    hn::StoreN(blend(first_row, load), d8, out.data(), out.size());
    return;
  }
  const auto load = [&](const std::uint8_t* at) HWY_ATTR { return hn::LoadU(d8, at); };
  for (std::size_t next = 0; next < out.size(); next += lanes) {
    const std::size_t x = std::min(next, out.size() - lanes);  // The last vector overlaps.
    hn::StoreU(blend(first_row + x, load), d8, &out[x]);
  }
}

void blend_rows(const std::uint8_t* first_row, std::ptrdiff_t stride, RowWeights weights,
                std::span<std::uint8_t> out) {
  constexpr std::array kByPairs{blend_rows_by<0>, blend_rows_by<1>, blend_rows_by<2>,
                                blend_rows_by<3>};
  const auto pairs = static_cast<std::size_t>(weights.count + 1) / 2;
  kByPairs[pairs < kByPairs.size() ? pairs : 0](first_row, stride, weights, out);
}

// Filtering along a line would leave lanes idle and shuffle every tap. So the lines of a group are
// transposed, which gives each line a 32-bit lane, and each block of a vector four lines.
using Block = hn::Full128<std::uint8_t>;
using Lines = blocks::Tag<std::uint8_t, 2>;
using LineBytes = hn::Vec<Lines>;
using Words = hn::Repartition<std::int16_t, Lines>;
using Sums = hn::Repartition<std::int32_t, Lines>;
using Sum = hn::Vec<Sums>;

constexpr std::size_t kLinesInBlock = 4;
constexpr std::size_t kLinesInVector = hn::MaxLanes(Sums());
constexpr std::size_t kWordsInVector = 2 * kLinesInVector;
// A block holds four pixels of a line, and four bytes to spare.
constexpr std::size_t kBlockPixels = 4;
constexpr std::size_t kBlockBytes = 16;

template <class T>
HWY_INLINE LineBytes zip_lower(LineBytes a, LineBytes b) {
  const hn::Repartition<T, Lines> d;
  return hn::BitCast(Lines(), hn::InterleaveLower(d, hn::BitCast(d, a), hn::BitCast(d, b)));
}

template <class T>
HWY_INLINE LineBytes zip_upper(LineBytes a, LineBytes b) {
  const hn::Repartition<T, Lines> d;
  return hn::BitCast(Lines(), hn::InterleaveUpper(d, hn::BitCast(d, a), hn::BitCast(d, b)));
}

// Joins `load(line)` and, if there is a second block, `load(line + kLinesInBlock)`.
template <class D = Lines, class Load>
HWY_INLINE hn::Vec<D> load_lines(std::size_t line, const Load& load) {
  if constexpr (hn::MaxLanes(D()) == kBlockBytes) {
    return load(line);
  } else {
    return hn::Combine(D(), load(line + kLinesInBlock), load(line));
  }
}

template <class D = Lines, class Store>
HWY_INLINE void store_lines(hn::Vec<D> both, std::size_t line, const Store& store) {
  if constexpr (hn::MaxLanes(D()) == kBlockBytes) {
    store(both, line);
  } else {
    store(hn::LowerHalf(Block(), both), line);
    store(hn::UpperHalf(hn::Half<D>(), both), line + kLinesInBlock);
  }
}

// Writes three vectors for each pair of pixels: the two reds of each line, the greens, the blues.
HWY_FLATTEN void transpose_pairs(const std::uint8_t* const* lines, std::size_t bytes,
                                 std::int16_t* pairs) {
  const Lines d8;
  const auto by_channel =
      hn::Dup128VecFromValues(d8, 0, 3, 1, 4, 2, 5, 6, 9, 7, 10, 8, 11, 0, 0, 0, 0);
  const auto transpose = [&](const auto& load) HWY_ATTR {
    const auto line = [&](std::size_t i) HWY_ATTR {
      return hn::TableLookupBytes(load_lines(i, load), by_channel);
    };
    const auto widen = [&](LineBytes two_channels) HWY_ATTR {
      const auto put = [&](LineBytes words) HWY_ATTR {
        hn::StoreU(hn::BitCast(Words(), words), Words(),
                   std::exchange(pairs, pairs + kWordsInVector));
      };
      put(zip_lower<std::uint8_t>(two_channels, hn::Zero(d8)));
      put(zip_upper<std::uint8_t>(two_channels, hn::Zero(d8)));
    };
    const auto a = line(0), b = line(1), c = line(2), d = line(3);  // NOLINT(*-isolate-declaration)
    const auto ab = zip_lower<std::uint16_t>(a, b);
    const auto cd = zip_lower<std::uint16_t>(c, d);
    widen(zip_lower<std::uint32_t>(ab, cd));
    widen(zip_upper<std::uint32_t>(ab, cd));
    widen(zip_lower<std::uint32_t>(zip_upper<std::uint16_t>(a, b), zip_upper<std::uint16_t>(c, d)));
  };
  std::size_t at = 0;
  for (; at + kBlockBytes <= bytes; at += kBlockPixels * kChannels)
    transpose([&](std::size_t i) HWY_ATTR { return hn::LoadU(Block(), lines[i] + at); });
  for (; at < bytes; at += kBlockPixels * kChannels)
    transpose([&](std::size_t i)
                  HWY_ATTR { return hn::LoadN(Block(), lines[i] + at, bytes - at); });
}

// A fixed `kPairs` lets the loop over taps unroll; 0 stands for any number of pairs.
template <int kPairs>
HWY_FLATTEN void blend_pairs_by(const std::int16_t* pairs, const Taps& taps, std::size_t width,
                                std::uint8_t* const* lines) {
  const Lines d8;
  const Sums d32;
  const std::size_t count = kPairs == 0 ? static_cast<std::size_t>(taps.pairs()) : kPairs;
  const Range* const inputs = taps.all_inputs();
  const std::int16_t* const all_weights = taps.weights(0);
  const auto pixel = [&](std::size_t x, Sum& red, Sum& green, Sum& blue) HWY_ATTR {
    const std::int16_t* in =
        pairs + static_cast<std::size_t>(inputs[x].first) * kChannels * kLinesInVector;
    red = green = blue = hn::Set(d32, kHalf);
    for (std::size_t k = 0; k < count; ++k, in += kChannels * kWordsInVector) {
      const auto both = weight_pair(d32, all_weights + 2 * (count * x + k));
      red = add_products(d32, red, hn::LoadU(Words(), in), both);
      green = add_products(d32, green, hn::LoadU(Words(), in + kWordsInVector), both);
      blue = add_products(d32, blue, hn::LoadU(Words(), in + 2 * kWordsInVector), both);
    }
  };
  const auto by_line =
      hn::Dup128VecFromValues(d8, 0, 4, 8, 12, 1, 5, 9, 13, 2, 6, 10, 14, 3, 7, 11, 15);
  const auto four_levels = [&](Sum a, Sum b, Sum c, Sum d) HWY_ATTR {
    return hn::TableLookupBytes(levels(d8, a, b, c, d), by_line);
  };
  // `output(i)` is the number of the i-th of four pixels.
  const auto four_pixels = [&](const auto& output, const auto& store) HWY_ATTR {
    Sum r0, g0, b0, r1, g1, b1, r2, g2, b2, r3, g3, b3;  // NOLINT(*-isolate-declaration)
    pixel(output(0), r0, g0, b0);
    pixel(output(1), r1, g1, b1);
    const LineBytes first = four_levels(r0, g0, b0, r1);
    pixel(output(2), r2, g2, b2);
    const LineBytes second = four_levels(g1, b1, r2, g2);
    pixel(output(3), r3, g3, b3);
    const LineBytes third = four_levels(b2, r3, g3, b3);
    const auto two_lines = [&](std::size_t line, LineBytes starts, LineBytes ends) HWY_ATTR {
      store_lines(zip_lower<std::uint64_t>(starts, ends), line, store);
      store_lines(zip_upper<std::uint64_t>(starts, ends), line + 1, store);
    };
    two_lines(0, zip_lower<std::uint32_t>(first, second), zip_lower<std::uint32_t>(third, third));
    two_lines(2, zip_upper<std::uint32_t>(first, second), zip_upper<std::uint32_t>(third, third));
  };
  std::size_t x = 0;
  for (; x * kChannels + kBlockBytes <= width * kChannels; x += kBlockPixels) {
    four_pixels([&](std::size_t i) { return x + i; },
                [&](hn::Vec<Block> bytes, std::size_t line)
                    HWY_ATTR { hn::StoreU(bytes, Block(), lines[line] + x * kChannels); });
  }
  for (; x < width; x += kBlockPixels) {
    four_pixels([&](std::size_t i) { return std::min(x + i, width - 1); },
                [&](hn::Vec<Block> bytes, std::size_t line) HWY_ATTR {
                  hn::StoreN(bytes, Block(), lines[line] + x * kChannels, (width - x) * kChannels);
                });
  }
}

void blend_columns(const LineGroup& lines, const Taps& taps, std::vector<std::int16_t>& scratch) {
  constexpr std::array kByPairs{blend_pairs_by<0>, blend_pairs_by<1>, blend_pairs_by<2>,
                                blend_pairs_by<3>};
  const auto pairs = static_cast<std::size_t>(taps.pairs());
  // Taps past the end of a line have no weight, so what they read does not matter.
  const std::size_t words =
      (lines.in_width + 2 * pairs + kBlockPixels) * kChannels * kLinesInVector;
  grow_to(scratch, words + kWordsInVector);
  // A vector that straddles two cache lines takes twice as long to load.
  const std::size_t misalignment =
      reinterpret_cast<std::uintptr_t>(scratch.data()) / sizeof(std::int16_t) % kWordsInVector;
  std::int16_t* const transposed = &scratch[kWordsInVector - misalignment];
  for (std::size_t first = 0; first < LineGroup::kLines; first += kLinesInVector) {
    transpose_pairs(&lines.in[first], lines.in_width * kChannels, transposed);
    kByPairs[pairs < kByPairs.size() ? pairs : 0](transposed, taps, lines.out_width,
                                                  &lines.out[first]);
  }
}

void mirror_row(const std::uint8_t* in, int width, std::uint8_t* out) {
  const hn::ScalableTag<std::uint8_t> d;
  const auto lanes = static_cast<std::ptrdiff_t>(hn::Lanes(d));
  std::ptrdiff_t x = 0;
  for (; x + lanes <= width; x += lanes) {
    auto red = hn::Zero(d);
    auto green = red;
    auto blue = red;
    hn::LoadInterleaved3(d, in + (width - x - lanes) * kChannels, red, green, blue);
    hn::StoreInterleaved3(hn::Reverse(d, red), hn::Reverse(d, green), hn::Reverse(d, blue), d,
                          out + x * kChannels);
  }
  for (; x < width; ++x) {
    std::memcpy(out + x * kChannels, in + (width - x - 1) * kChannels, kChannels);
  }
}

}  // namespace
}  // namespace tarmill::image::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tarmill::image {

HWY_EXPORT(blend_rows);
HWY_EXPORT(blend_columns);
HWY_EXPORT(mirror_row);

void blend_rows(const std::uint8_t* first_row, std::ptrdiff_t stride, RowWeights weights,
                std::span<std::uint8_t> out) {
  HWY_DYNAMIC_DISPATCH(blend_rows)(first_row, stride, weights, out);
}

void blend_columns(const LineGroup& lines, const Taps& taps, std::vector<std::int16_t>& scratch) {
  HWY_DYNAMIC_DISPATCH(blend_columns)(lines, taps, scratch);
}

void mirror_row(const std::uint8_t* in, int width, std::uint8_t* out) {
  HWY_DYNAMIC_DISPATCH(mirror_row)(in, width, out);
}

}  // namespace tarmill::image
#endif
