#include "common/image/png_filters.h"

#include <algorithm>
#include <functional>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "common/image/png_filters.cpp"
#include "common/image/simd_targets.h"
// clang-format off
#include <hwy/foreach_target.h>
#include <hwy/highway.h>
// clang-format on

HWY_BEFORE_NAMESPACE();
namespace tarmill::image::HWY_NAMESPACE {
namespace hn = hwy::HWY_NAMESPACE;
namespace {

// Each pixel waits for the one to its left, so a vector holds just one.
using PixelTag = hn::FixedTag<std::int16_t, 4>;
using Pixel = hn::Vec<PixelTag>;

// Picks whichever neighbour is nearest to left + up - corner. Few of these steps wait for `left`.
HWY_INLINE Pixel paeth(Pixel left, Pixel up, Pixel corner) {
  const Pixel threshold = hn::Sub(hn::Sub(hn::Add(corner, hn::Add(corner, corner)), up), left);
  const Pixel low = hn::Min(left, up);
  const Pixel high = hn::Max(left, up);
  return hn::IfThenElse(hn::Gt(threshold, low),
                        hn::IfThenElse(hn::Gt(high, threshold), corner, low), high);
}

void unfilter_row(PngFilter filter, std::size_t pixel_bytes, const std::uint8_t* filtered,
                  const std::uint8_t* above, std::size_t size, std::uint8_t* out) {
  const PixelTag d;
  const hn::Rebind<std::uint8_t, PixelTag> bytes;
  const auto add_predictions = [&](const auto& predict) HWY_ATTR {
    Pixel left = hn::Zero(d);
    Pixel corner = hn::Zero(d);
    for (std::size_t x = 0; x < size; x += pixel_bytes) {
      const Pixel up = hn::PromoteTo(d, hn::LoadU(bytes, above + x));
      const Pixel difference = hn::PromoteTo(d, hn::LoadU(bytes, filtered + x));
      left = hn::And(hn::Add(difference, predict(left, up, corner)), hn::Set(d, 0xFF));
      hn::StoreU(hn::DemoteTo(bytes, left), bytes, out + x);
      corner = up;
    }
  };
  switch (filter) {
    case PngFilter::none:
      std::copy_n(filtered, size, out);
      break;
    case PngFilter::sub:
      add_predictions([](Pixel left, Pixel /*up*/, Pixel /*corner*/) HWY_ATTR { return left; });
      break;
    case PngFilter::up:
      std::transform(filtered, filtered + size, above, out, std::plus());
      break;
    case PngFilter::average:
      add_predictions([](Pixel left, Pixel up, Pixel /*corner*/)
                          HWY_ATTR { return hn::ShiftRight<1>(hn::Add(left, up)); });
      break;
    case PngFilter::paeth:
      add_predictions([](Pixel left, Pixel up, Pixel corner)
                          HWY_ATTR { return paeth(left, up, corner); });
      break;
  }
}

}  // namespace
}  // namespace tarmill::image::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tarmill::image {

HWY_EXPORT(unfilter_row);

void unfilter_row(PngFilter filter, std::size_t pixel_bytes, const std::uint8_t* filtered,
                  const std::uint8_t* above, std::size_t size, std::uint8_t* out) {
  HWY_DYNAMIC_DISPATCH(unfilter_row)(filter, pixel_bytes, filtered, above, size, out);
}

}  // namespace tarmill::image
#endif
