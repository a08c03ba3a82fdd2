#include "common/augment/operation.h"

#include "common/image/blur.h"
#include "common/image/colour.h"

namespace tarmill::augment {

void Operation::apply(image::ConstImageView in, const image::WarpStyle& style, image::ImageView out,
                      std::array<image::ImageBuffer, 2>& scratch) const {
  const auto factor = static_cast<float>(1 + magnitude);
  const auto whole = static_cast<int>(magnitude);
  // clang-format off
  switch (kind) {
    case Kind::identity: image::copy_pixels(in, out); break;
    case Kind::shear_x: image::warp(in, {.column = {.by_x = 1, .by_y = magnitude}}, style, out, scratch[0]); break;
    case Kind::shear_y: image::warp(in, {.row = {.by_x = magnitude, .by_y = 1}}, style, out, scratch[0]); break;
    case Kind::translate_x: image::translate(in, 0, whole, style.fill, out); break;
    case Kind::translate_y: image::translate(in, whole, 0, style.fill, out); break;
    case Kind::rotate: image::warp(in, image::Warp::rotation(magnitude, in.box.size()), style, out, scratch[0]); break;
    case Kind::brightness: image::adjust_brightness(in, factor, out); break;
    case Kind::saturation: image::adjust_saturation(in, factor, out); break;
    case Kind::contrast: image::adjust_contrast(in, factor, out); break;
    case Kind::sharpness: image::adjust_sharpness(in, factor, out); break;
    case Kind::posterize: image::posterize(in, whole, out); break;
    case Kind::solarize: image::solarize(in, magnitude, out); break;
    case Kind::auto_contrast: image::autocontrast(in, out); break;
    case Kind::equalize: image::equalize(in, out); break;
    case Kind::invert: image::solarize(in, 0, out); break;
    case Kind::hue: image::shift_hue(in, magnitude, out); break;
    case Kind::grayscale: image::make_gray(in, out); break;
    case Kind::blur: image::gaussian_blur(in, magnitude, out, scratch); break;
    case Kind::solarize_add: image::solarize_add(in, whole, out); break;
    case Kind::subpixel_translate_x: image::warp(in, {.column = {.by_x = 1, .offset = -magnitude}}, style, out, scratch[0]); break;
    case Kind::subpixel_translate_y: image::warp(in, {.row = {.by_y = 1, .offset = -magnitude}}, style, out, scratch[0]); break;
  }
  // clang-format on
}

Interval magnitudes_of(Operation::Kind kind) {
  using enum Operation::Kind;
  if (kind == shear_x || kind == shear_y) return {-10, 10};
  if (kind == translate_x || kind == translate_y) return {-1e8, 1e8};
  if (kind == subpixel_translate_x || kind == subpixel_translate_y) return {-1e10, 1e10};
  if (kind == rotate) return {-360, 360};
  if (kind >= brightness && kind <= sharpness) return {-1, 99};
  if (kind == posterize) return {0, 8};
  if (kind == solarize) return {0, 256};
  if (kind == solarize_add) return {0, 128};
  if (kind == hue) return {-0.5, 0.5};
  if (kind == blur) return {0, image::kMaxBlurSigma};
  return {0, 0};
}

}  // namespace tarmill::augment
