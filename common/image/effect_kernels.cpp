#include "common/image/effect_kernels.h"

#include <array>

#include "common/image/simd_targets.h"
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "common/image/effect_kernels.cpp"
// clang-format off
#include <hwy/foreach_target.h>  // Includes this file again for each target.
#include <hwy/highway.h>
// clang-format on

HWY_BEFORE_NAMESPACE();
namespace tarmill::image::HWY_NAMESPACE {
namespace hn = hwy::HWY_NAMESPACE;
namespace {

constexpr std::size_t kMaxLanes = 16;
using Floats = hn::CappedTag<float, kMaxLanes>;
using Ints = hn::RebindToSigned<Floats>;
using Levels = hn::Rebind<std::uint8_t, Floats>;
using Float = hn::Vec<Floats>;
using Int = hn::Vec<Ints>;

HWY_INLINE Float real(float value) { return hn::Set(Floats(), value); }

// Returns the byte of each lane that starts at `bit`.
HWY_INLINE Int byte_at(Int lanes, int bit) {
  return hn::And(hn::ShiftRightSame(lanes, bit), hn::Set(Ints(), 255));
}

// Calls `change` on the channels of `width` pixels, as 32-bit levels that it must leave within
// [0, 255]. Each call takes every fourth pixel of a full vector of bytes, which needs no shuffle.
template <class Change>
HWY_INLINE void change_pixels(const std::uint8_t* in, int width, std::uint8_t* out,
                              const Change& change) {
  const Ints d;
  const hn::Repartition<std::uint8_t, Ints> d8;
  const auto one_vector = [&](const std::uint8_t* from, std::uint8_t* to) HWY_ATTR {
    auto reds = hn::Zero(d8);
    auto greens = reds;
    auto blues = reds;
    hn::LoadInterleaved3(d8, from, reds, greens, blues);
    Int new_reds = hn::Zero(d);
    Int new_greens = new_reds;
    Int new_blues = new_reds;
    for (int bit = 0; bit < 32; bit += 8) {
      Int red = byte_at(hn::BitCast(d, reds), bit);
      Int green = byte_at(hn::BitCast(d, greens), bit);
      Int blue = byte_at(hn::BitCast(d, blues), bit);
      change(red, green, blue);
      new_reds = hn::Or(new_reds, hn::ShiftLeftSame(red, bit));
      new_greens = hn::Or(new_greens, hn::ShiftLeftSame(green, bit));
      new_blues = hn::Or(new_blues, hn::ShiftLeftSame(blue, bit));
    }
    hn::StoreInterleaved3(hn::BitCast(d8, new_reds), hn::BitCast(d8, new_greens),
                          hn::BitCast(d8, new_blues), d8, to);
  };
  const std::size_t step = hn::Lanes(d8) * kChannels;
  const std::size_t bytes = static_cast<std::size_t>(width) * kChannels;
  std::size_t at = 0;
  for (; at + step <= bytes; at += step) one_vector(in + at, out + at);
  if (at == bytes) return;
  std::array<std::uint8_t, sizeof(float) * kMaxLanes * kChannels> rest{};
  std::memcpy(rest.data(), in + at, bytes - at);
  one_vector(rest.data(), rest.data());
  std::memcpy(out + at, rest.data(), bytes - at);
}

// Interpolates linearly, and never with a fused multiply-add, which some processors lack.
template <class V>
HWY_INLINE V lerp(V from, V to, V share) {
  return hn::Add(from, hn::Mul(share, hn::Sub(to, from)));
}

template <class V>
HWY_INLINE hn::Vec<Levels> truncated(V values) {
  return hn::DemoteTo(Levels(), hn::ConvertInRangeTo(Ints(), values));
}

void blend_from_base(const std::uint8_t* in, float factor, std::span<std::uint8_t> base) {
  const Levels d8;
  const auto blend = [&](hn::Vec<Levels> from, hn::Vec<Levels> to) HWY_ATTR {
    return truncated(lerp(hn::ConvertTo(Floats(), hn::PromoteTo(Ints(), from)),
                          hn::ConvertTo(Floats(), hn::PromoteTo(Ints(), to)),
                          hn::Set(Floats(), factor)));
  };
  std::size_t at = 0;
  for (; at + hn::Lanes(d8) <= base.size(); at += hn::Lanes(d8)) {
    hn::StoreU(blend(hn::LoadU(d8, &base[at]), hn::LoadU(d8, in + at)), d8, &base[at]);
  }
  if (const std::size_t rest = base.size() - at; rest > 0) {
    hn::StoreN(blend(hn::LoadN(d8, &base[at], rest), hn::LoadN(d8, in + at, rest)), d8, &base[at],
               rest);
  }
}

HWY_FLATTEN void gray_row(const std::uint8_t* in, int width, std::uint8_t* out) {
  const Ints d;
  change_pixels(in, width, out, [&](Int& red, Int& green, Int& blue) HWY_ATTR {
    auto sum = hn::MulAdd(red, hn::Set(d, 19595), hn::Set(d, 1 << 15));
    sum = hn::MulAdd(green, hn::Set(d, 38470), sum);
    sum = hn::MulAdd(blue, hn::Set(d, 7471), sum);
    red = green = blue = hn::ShiftRight<16>(sum);
  });
}

// Returns the hue, from 0 to 254. `spread` is the highest channel less the lowest, or 1 for gray.
// The roundings put a hue that is exactly between two levels where Pillow puts it.
HWY_INLINE Float hue_level(Float red, Float green, Float blue, Float highest, Float spread) {
  // Picks the first, second or third value when red, green or blue is the highest channel.
  const auto pick = [&](Float first, Float second, Float third) HWY_ATTR {
    return hn::IfThenElse(hn::Eq(red, highest), first,
                          hn::IfThenElse(hn::Eq(green, highest), second, third));
  };
  // The hue leans from the highest channel's towards the middle channel's.
  const Float behind = pick(blue, red, green);
  const Float ahead = pick(green, blue, red);
  const Float gap = hn::Div(hn::Sub(highest, hn::Max(behind, ahead)), spread);
  const Float primary = pick(real(0), real(2), real(4));
  const Float sixths =
      hn::IfThenElse(hn::Gt(ahead, behind), hn::Sub(hn::Add(primary, real(1)), gap),
                     hn::Add(hn::Sub(primary, real(1)), gap));
  const Float signed_turns = hn::Div(sixths, real(6));
  const Float turns = hn::Add(signed_turns, hn::IfThenElseZero(hn::Lt(sixths, real(0)), real(1)));
  // Floors 256 × turns - turns, as the product with 255 could be rounded up to a whole number.
  const Float scaled = hn::Mul(turns, real(256));
  const Float whole = hn::Floor(scaled);
  return hn::Sub(whole, hn::IfThenElseZero(hn::Lt(hn::Sub(scaled, whole), turns), real(1)));
}

// Goes through HSV in two passes: one long chain of dependent steps leaves the processor idle.
HWY_FLATTEN void shift_hue_row(const std::uint8_t* in, int width, int shift, std::uint8_t* out) {
  const Floats d;
  const Ints ints;
  change_pixels(in, width, out, [&](Int& first, Int& second, Int& third) HWY_ATTR {
    const Float red = hn::ConvertTo(d, first);
    const Float green = hn::ConvertTo(d, second);
    const Float blue = hn::ConvertTo(d, third);
    const Float value = hn::Max(red, hn::Max(green, blue));
    const Float spread = hn::Sub(value, hn::Min(red, hn::Min(green, blue)));
    const Float hue = hue_level(red, green, blue, value, hn::Max(spread, real(1)));
    const Float saturation = hn::Div(hn::Mul(spread, real(255)), hn::Max(value, real(1)));
    first = byte_at(hn::Add(hn::ConvertInRangeTo(ints, hue), hn::Set(ints, shift)), 0);
    second = hn::ConvertInRangeTo(ints, saturation);
    third = hn::ConvertInRangeTo(ints, value);
  });
  change_pixels(out, width, out, [&](Int& first, Int& second, Int& third) HWY_ATTR {
    // Here a sixth of a turn is 255. Products stay below 2^24, so they are exact.
    const Float angle = hn::Mul(hn::ConvertTo(d, first), real(6));
    const Int value = third;
    const Float depth = hn::Mul(hn::ConvertTo(d, value), hn::ConvertTo(d, second));
    // A channel dips below the value with the angle's distance from the channel's own hue.
    const auto channel = [&](Float distance) HWY_ATTR {
      const Float dip = hn::Clamp(hn::Sub(distance, real(255)), real(0), real(255));
      const Float loss = hn::Round(hn::Div(hn::Mul(depth, dip), real(255 * 255)));
      return hn::Sub(value, hn::ConvertInRangeTo(ints, loss));
    };
    first = channel(hn::Min(angle, hn::Sub(real(255 * 6), angle)));
    second = channel(hn::AbsDiff(angle, real(255 * 2)));
    third = channel(hn::AbsDiff(angle, real(255 * 4)));
  });
}

/// Interpolates along one axis, at `share` of the way from tap 0 to tap 1.
struct Linear {
  static constexpr int kReach = 1;  // The taps are numbered from 1 - kReach to kReach.

  template <class Tap>
  static HWY_INLINE Float between(Float share, const Tap& tap) {
    return lerp(tap(0), tap(1), share);
  }
};

/// Keys's cubic with a = -1, which Pillow's warps use. Its resizing has a = -0.5.
struct Cubic {
  static constexpr int kReach = 2;

  // Weighs the differences from tap 0, so that a flat area keeps its level when it is truncated.
  template <class Tap>
  static HWY_INLINE Float between(Float share, const Tap& tap) {
    const Float rest = hn::Sub(real(1), share);
    const Float bend = hn::Mul(share, rest);
    const Float base = tap(0);
    const auto pull = [&](int index, Float weight)
                          HWY_ATTR { return hn::Mul(weight, hn::Sub(tap(index), base)); };
    const Float outer = hn::Add(pull(-1, hn::Mul(bend, rest)), pull(2, hn::Mul(bend, share)));
    return hn::Add(base, hn::Sub(pull(1, hn::Add(share, hn::Mul(bend, share))), outer));
  }
};

// Returns the coordinate of tap 0 for the point `at`. It is clamped, because rounding may have
// taken the taps of a huge image outside [first, end).
HWY_INLINE Float base_tap(Float at, int first, int end, int reach) {
  return hn::Clamp(hn::Floor(at), hn::Set(Floats(), static_cast<float>(first + reach - 1)),
                   hn::Set(Floats(), static_cast<float>(end - 1 - reach)));
}

template <class Curve>
HWY_FLATTEN void sample_points(ConstImageView in, const SamplePoints& points, std::uint8_t* out) {
  const Floats d;
  const Ints ints;
  const auto* const origin = reinterpret_cast<const std::int32_t*>(in.data);
  const auto stride = static_cast<int>(in.stride);
  const int to_origin = -in.box.top * stride - in.box.left * kChannels;
  const auto one_vector = [&](int first, std::uint8_t* to) HWY_ATTR {
    const auto index =
        hn::ConvertTo(d, hn::Min(hn::Iota(ints, first), hn::Set(ints, points.count - 1)));
    const auto x = hn::Add(hn::Set(d, points.x), hn::Mul(index, hn::Set(d, points.x_step)));
    const auto y = hn::Add(hn::Set(d, points.y), hn::Mul(index, hn::Set(d, points.y_step)));
    const auto left = base_tap(x, in.box.left, in.box.right(), Curve::kReach);
    const auto top = base_tap(y, in.box.top, in.box.bottom(), Curve::kReach);
    const auto at = hn::Add(hn::Mul(hn::ConvertInRangeTo(ints, top), hn::Set(ints, stride)),
                            hn::Mul(hn::ConvertInRangeTo(ints, left), hn::Set(ints, kChannels)));
    // The taps are fetched once for all three channels. Not every target allows arrays of vectors.
    constexpr int kFirstTap = 1 - Curve::kReach;
    constexpr std::size_t kTaps = 2 * Curve::kReach;
    HWY_ALIGN std::array<std::array<std::array<std::int32_t, kMaxLanes>, kTaps>, kTaps> pixels;
    const auto slot = [&](int row, int column) {
      return pixels[row - kFirstTap][column - kFirstTap].data();
    };
    for (int row = kFirstTap; row <= Curve::kReach; ++row) {
      for (int column = kFirstTap; column <= Curve::kReach; ++column) {
        const auto offset = hn::Set(ints, to_origin + row * stride + column * kChannels);
        hn::Store(hn::GatherOffset(ints, origin, hn::Add(at, offset)), ints, slot(row, column));
      }
    }
    const auto channel = [&](int bit) HWY_ATTR {
      return truncated(Curve::between(hn::Sub(y, top), [&](int row) HWY_ATTR {
        return Curve::between(hn::Sub(x, left), [&](int column) HWY_ATTR {
          return hn::ConvertTo(d, byte_at(hn::Load(ints, slot(row, column)), bit));
        });
      }));
    };
    hn::StoreInterleaved3(channel(0), channel(8), channel(16), Levels(), to);
  };
  const auto lanes = static_cast<int>(hn::Lanes(d));
  for (int first = 0; first < points.count; first += lanes) {
    std::uint8_t* const to = out + std::ptrdiff_t{first} * kChannels;
    const bool is_whole = first + lanes <= points.count;
    std::array<std::uint8_t, kMaxLanes * kChannels> rest;
    one_vector(first, is_whole ? to : rest.data());
    if (!is_whole) std::copy_n(rest.begin(), (points.count - first) * kChannels, to);
  }
}

void sample_bilinear(ConstImageView in, const SamplePoints& points, std::uint8_t* out) {
  sample_points<Linear>(in, points, out);
}

void sample_bicubic(ConstImageView in, const SamplePoints& points, std::uint8_t* out) {
  sample_points<Cubic>(in, points, out);
}

}  // namespace
}  // namespace tarmill::image::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tarmill::image {

HWY_EXPORT(blend_from_base);
HWY_EXPORT(gray_row);
HWY_EXPORT(shift_hue_row);
HWY_EXPORT(sample_bilinear);
HWY_EXPORT(sample_bicubic);

void blend_from_base(const std::uint8_t* in, float factor, std::span<std::uint8_t> base) {
  HWY_DYNAMIC_DISPATCH(blend_from_base)(in, factor, base);
}

void gray_row(const std::uint8_t* in, int width, std::uint8_t* out) {
  HWY_DYNAMIC_DISPATCH(gray_row)(in, width, out);
}

void shift_hue_row(const std::uint8_t* in, int width, int shift, std::uint8_t* out) {
  HWY_DYNAMIC_DISPATCH(shift_hue_row)(in, width, shift, out);
}

void sample_bilinear(ConstImageView in, const SamplePoints& points, std::uint8_t* out) {
  HWY_DYNAMIC_DISPATCH(sample_bilinear)(in, points, out);
}

void sample_bicubic(ConstImageView in, const SamplePoints& points, std::uint8_t* out) {
  HWY_DYNAMIC_DISPATCH(sample_bicubic)(in, points, out);
}

}  // namespace tarmill::image
#endif
