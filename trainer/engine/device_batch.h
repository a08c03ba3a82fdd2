#pragma once

#include <ATen/ATen.h>

#include "common/stream/batch.h"
#include "trainer/engine/engine.h"

namespace tarmill {

struct DeviceBatch {
  at::Tensor images;   // float32 [N, 3, H, W], normalised.
  at::Tensor labels;   // int64 [N]
  at::Tensor weights;  // float32 [N]
};

/// Brings batches to the device as 8-bit pixels, and normalises them there.
class Uploader {
 public:
  Uploader(const Normalization& normalization, at::Device device, at::MemoryFormat layout);

  /// The result shares no memory with `batch`.
  [[nodiscard]] DeviceBatch operator()(const Batch& batch) const;

 private:
  at::Device device_;
  at::MemoryFormat layout_;
  at::Tensor mean_;  // Both on the scale of 0 to 255.
  at::Tensor deviation_;
};

}  // namespace tarmill
