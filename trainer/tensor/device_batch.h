#pragma once

#include <ATen/ATen.h>

namespace tarmill::trainer::tensor {

/// A micro-batch on the device, ready for the model.
struct DeviceBatch {
  at::Tensor images;   // float32 [N, 3, H, W], normalised and channels-last.
  at::Tensor labels;   // int64 [N]; or for lists of labels, float32 [N, classes] of 0 and 1.
  at::Tensor weights;  // float32 [N]

  // Set by MixUp and CutMix: the label of each image's partner, and the image's share of the mix.
  at::Tensor partner_labels;
  double own_share = 1;

  // Set for stored views: the teacher's top K classes and their probabilities, [N, K] each.
  at::Tensor target_classes;
  at::Tensor target_shares;
};

/// Resizes bilinearly, with no antialiasing. Returns `images` itself if the size already matches.
[[nodiscard]] inline at::Tensor resized(const at::Tensor& images, std::int64_t height,
                                        std::int64_t width) {
  if (images.size(2) == height && images.size(3) == width) return images;
  return at::upsample_bilinear2d(images, {height, width}, /*align_corners=*/false);
}

}  // namespace tarmill::trainer::tensor
