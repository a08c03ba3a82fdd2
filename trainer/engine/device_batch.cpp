#include "trainer/engine/device_batch.h"

namespace tarmill {
namespace {

at::Tensor per_channel(const std::array<double, 3>& values, at::Device device) {
  return (at::tensor(values, at::kDouble) * 255).to(device, at::kFloat).view({1, 3, 1, 1});
}

at::Tensor borrow(const Batch& batch, std::string_view name, DType dtype, at::ScalarType type) {
  const Array& array = batch[name];
  if (array.dtype != dtype) throw DataError("the loader sent {} of the wrong type.", name);
  return at::from_blob(array.bytes.data(), array.shape, type);
}

}  // namespace

Uploader::Uploader(const Normalization& normalization, at::Device device, at::MemoryFormat layout)
    : device_(device),
      layout_(layout),
      mean_(per_channel(normalization.mean, device)),
      deviation_(per_channel(normalization.deviation, device)) {}

DeviceBatch Uploader::operator()(const Batch& batch) const {
  const auto upload = [&](std::string_view name, DType dtype, at::ScalarType type) {
    return borrow(batch, name, dtype, type)
        .to(device_, type, /*non_blocking=*/false, /*copy=*/true);
  };
  const at::Tensor pixels = borrow(batch, Batch::kImages, DType::u8, at::kByte).to(device_);
  return {.images = pixels.permute({0, 3, 1, 2})
                        .to(at::kFloat, /*non_blocking=*/false, /*copy=*/false, layout_)
                        .sub_(mean_)
                        .div_(deviation_),
          .labels = upload(Batch::kLabels, DType::i64, at::kLong),
          .weights = upload(Batch::kWeights, DType::f32, at::kFloat)};
}

}  // namespace tarmill
