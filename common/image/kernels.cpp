#include "common/image/kernels.h"

#include <array>

// The kernels need vectors of at least 128 bits, which Highway can emulate anywhere.
#define HWY_DISABLED_TARGETS HWY_SCALAR
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "common/image/kernels.cpp"
#include <hwy/foreach_target.h>  // Includes this file again for each target.
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace tarmill::HWY_NAMESPACE {
namespace hn = hwy::HWY_NAMESPACE;
namespace {

constexpr int kHalf = 1 << (kWeightBits - 1);

// Adds to each 32-bit lane of `sum` the dot product of a pair of 16-bit values and two weights.
template <class D, class Pairs>
HWY_INLINE hn::Vec<D> add_products(D d, hn::Vec<D> sum, Pairs pairs, const std::int16_t* weights) {
  const hn::Repartition<std::int16_t, D> d16;
  std::int32_t both = 0;
  std::memcpy(&both, weights, sizeof both);
  return hn::Add(
      sum, hn::WidenMulPairwiseAdd(d, hn::BitCast(d16, pairs), hn::BitCast(d16, hn::Set(d, both))));
}

// One vector of `blend_rows`. Byte b of each 32-bit lane goes to sum b and back, so no value ever
// leaves its lane and the code is the same at any vector width.
template <class D8, class Load>
HWY_INLINE hn::Vec<D8> blend_vector(D8 d8, const std::uint8_t* row, std::ptrdiff_t stride,
                                    RowWeights weights, Load load) {
  const hn::Repartition<std::uint16_t, D8> d16;
  const hn::Repartition<std::uint32_t, D8> du32;
  const hn::Repartition<std::int32_t, D8> d32;
  const auto low_halves = [&](auto a, auto b) HWY_ATTR {
    return hn::OddEven(hn::BitCast(d16, hn::ShiftLeft<16>(hn::BitCast(du32, b))), a);
  };
  const auto high_halves = [&](auto a, auto b) HWY_ATTR {
    return hn::OddEven(b, hn::BitCast(d16, hn::ShiftRight<16>(hn::BitCast(du32, a))));
  };
  const auto low_byte = hn::Set(d16, 0xFF);

  auto sum0 = hn::Set(d32, kHalf);
  auto sum1 = sum0;
  auto sum2 = sum0;
  auto sum3 = sum0;
  for (int k = 0; k < weights.count; k += 2, row += 2 * stride) {
    const auto a = hn::BitCast(d16, load(row));
    const auto b = hn::BitCast(d16, load(k + 1 < weights.count ? row + stride : row));
    const auto bytes01 = low_halves(a, b);
    const auto bytes23 = high_halves(a, b);
    sum0 = add_products(d32, sum0, hn::And(bytes01, low_byte), weights.values + k);
    sum1 = add_products(d32, sum1, hn::ShiftRight<8>(bytes01), weights.values + k);
    sum2 = add_products(d32, sum2, hn::And(bytes23, low_byte), weights.values + k);
    sum3 = add_products(d32, sum3, hn::ShiftRight<8>(bytes23), weights.values + k);
  }
  // The weights are not negative and sum to one, so each result fits a byte.
  const auto level = [](auto sum) HWY_ATTR { return hn::ShiftRight<kWeightBits>(sum); };
  return hn::BitCast(
      d8, hn::Or(hn::Or(level(sum0), hn::ShiftLeft<8>(level(sum1))),
                 hn::Or(hn::ShiftLeft<16>(level(sum2)), hn::ShiftLeft<24>(level(sum3)))));
}

void blend_rows(const std::uint8_t* first_row, std::ptrdiff_t stride, RowWeights weights,
                std::span<std::uint8_t> out) {
  const hn::ScalableTag<std::uint8_t> d;
  const std::size_t lanes = hn::Lanes(d);
  if (out.size() < lanes) {
    const auto load = [&](const std::uint8_t* at) HWY_ATTR { return hn::LoadN(d, at, out.size()); };
    hn::StoreN(blend_vector(d, first_row, stride, weights, load), d, out.data(), out.size());
    return;
  }
  const auto load = [&](const std::uint8_t* at) HWY_ATTR { return hn::LoadU(d, at); };
  for (std::size_t next = 0; next < out.size(); next += lanes) {
    const std::size_t x = std::min(next, out.size() - lanes);  // The last one overlaps.
    hn::StoreU(blend_vector(d, first_row + x, stride, weights, load), d, &out[x]);
  }
}

// With `kPairs` known the loop over taps unrolls; 0 stands for any number.
template <int kPairs>
void blend_columns_by(const std::uint8_t* line, const Taps& taps, int width, std::uint8_t* out) {
  const hn::Full128<std::uint8_t> d8;
  const hn::Full128<std::int16_t> d16;
  const hn::Full128<std::int32_t> d32;
  constexpr std::uint8_t kNone = 0x80;
  // Two RGB pixels become the 16-bit pairs RR, GG, BB; four RGBx pixels become twelve bytes.
  const auto to_pairs = hn::Dup128VecFromValues(d8, 0, kNone, 3, kNone, 1, kNone, 4, kNone, 2,
                                                kNone, 5, kNone, kNone, kNone, kNone, kNone);
  const auto to_rgb =
      hn::Dup128VecFromValues(d8, 0, 1, 2, 4, 5, 6, 8, 9, 10, 12, 13, 14, 0, 0, 0, 0);
  const int pairs = kPairs == 0 ? taps.pairs() : kPairs;

  const auto pixel = [&](int x) HWY_ATTR {
    const std::uint8_t* in = line + std::ptrdiff_t{taps.inputs(x).first} * kChannels;
    const std::int16_t* weights = taps.weights(x);
    auto sum = hn::Set(d32, kHalf);
    for (int k = 0; k < pairs; ++k, in += std::ptrdiff_t{2} * kChannels, weights += 2) {
      sum = add_products(d32, sum, hn::TableLookupBytesOr0(hn::LoadU(d8, in), to_pairs), weights);
    }
    return hn::ShiftRight<kWeightBits>(sum);
  };
  const auto four_pixels = [&](int a, int b, int c, int d) HWY_ATTR {
    const auto rgbx = hn::OrderedDemote2To(d8, hn::OrderedDemote2To(d16, pixel(a), pixel(b)),
                                           hn::OrderedDemote2To(d16, pixel(c), pixel(d)));
    return hn::TableLookupBytes(rgbx, to_rgb);
  };

  int x = 0;
  for (; x + 6 <= width; x += 4, out += std::ptrdiff_t{4} * kChannels) {  // A store is 16 bytes.
    hn::StoreU(four_pixels(x, x + 1, x + 2, x + 3), d8, out);
  }
  for (; x < width; ++x, out += kChannels) hn::StoreN(four_pixels(x, x, x, x), d8, out, kChannels);
}

void blend_columns(const std::uint8_t* line, const Taps& taps, int width, std::uint8_t* out) {
  constexpr std::array kByPairs{blend_columns_by<0>, blend_columns_by<1>, blend_columns_by<2>,
                                blend_columns_by<3>};
  const auto pairs = static_cast<std::size_t>(taps.pairs());
  kByPairs[pairs < kByPairs.size() ? pairs : 0](line, taps, width, out);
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
}  // namespace tarmill::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tarmill {

HWY_EXPORT(blend_rows);
HWY_EXPORT(blend_columns);
HWY_EXPORT(mirror_row);

void blend_rows(const std::uint8_t* first_row, std::ptrdiff_t stride, RowWeights weights,
                std::span<std::uint8_t> out) {
  HWY_DYNAMIC_DISPATCH(blend_rows)(first_row, stride, weights, out);
}

void blend_columns(const std::uint8_t* line, const Taps& taps, int width, std::uint8_t* out) {
  HWY_DYNAMIC_DISPATCH(blend_columns)(line, taps, width, out);
}

void mirror_row(const std::uint8_t* in, int width, std::uint8_t* out) {
  HWY_DYNAMIC_DISPATCH(mirror_row)(in, width, out);
}

}  // namespace tarmill
#endif
