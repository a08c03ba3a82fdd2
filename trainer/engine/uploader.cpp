#include "trainer/engine/uploader.h"

#include <c10/core/StreamGuard.h>

#include <cstring>

#include "trainer/tensor/named_tensors.h"

namespace tarmill::trainer::engine {
namespace {

constexpr std::string_view kPartners = "partners";

struct Field {
  std::string_view name;
  DType dtype;
  bool required;
};

constexpr auto kUploadedFields = std::to_array<Field>({
    {batch::Batch::kImages, DType::u8, true},
    {batch::Batch::kLabels, DType::i64, false},
    {batch::Batch::kLabelLists, DType::f32, false},
    {batch::Batch::kWeights, DType::f32, true},
    {batch::Batch::kTargetClasses, DType::i64, false},
    {batch::Batch::kTargetShares, DType::f32, false},
});

std::map<std::string_view, Array> arrays_of(const batch::Batch& batch,
                                            const std::optional<augment::Mix>& mix) {
  std::map<std::string_view, Array> arrays;
  for (const auto& [name, dtype, required] : kUploadedFields) {
    if (!required && !batch.fields.contains(name)) continue;
    if (batch[name].dtype != dtype) throw DataError("the loader sent {} of the wrong type.", name);
    arrays[name] = batch[name];
  }
  if (mix) arrays[kPartners] = Array::holding(DType::i64, mix->partners);
  return arrays;
}

std::int64_t padded_size(const Array& array) { return (std::ssize(array.bytes) + 63) / 64 * 64; }

at::Tensor per_channel(const std::array<double, 3>& values) {
  return at::tensor(values, at::kDouble);
}

// The CPU's kernels vectorise along the last axis, and three channels are too few for that.
void fit_to_row(at::Tensor& values, std::int64_t width) {
  if (values.numel() != 3 * width) values = values.narrow(0, 0, 3).repeat({width});
}

void apply_mix(const augment::Mix& mix, const at::Tensor& partners, tensor::DeviceBatch& batch) {
  if (mix.pasted) {
    const image::Box& box = *mix.pasted;
    const at::Tensor part =
        batch.images.narrow(2, box.top, box.height).narrow(3, box.left, box.width);
    part.copy_(part.index_select(0, partners));
  } else {
    const at::Tensor rows = batch.images.permute({0, 2, 3, 1});
    rows.lerp_(rows.index_select(0, partners), 1 - mix.own_share);
  }
  batch.partner_labels = batch.labels.index_select(0, partners);
  batch.own_share = mix.own_share;
  // A bad image's placeholder does not match its label, so it spoils whatever it is mixed into.
  batch.weights = batch.weights * batch.weights.index_select(0, partners);
}

}  // namespace

Uploader::Uploader(const tensor::DeviceContext& context,
                   const augment::Normalization& normalization)
    : context_(context), stream_(context.side_stream()) {
  const at::Tensor deviation = per_channel(normalization.deviation);
  scale_ = (deviation * 255).reciprocal().to(context.device(), at::kFloat);
  shift_ = (-per_channel(normalization.mean) / deviation).to(context.device(), at::kFloat);
}

std::shared_ptr<const Upload> Uploader::start(const batch::Batch& batch,
                                              std::optional<augment::Mix> mix) {
  const auto arrays = arrays_of(batch, mix);
  std::int64_t total = 0;
  for (const auto& [name, array] : arrays) total += padded_size(array);

  auto upload = std::make_shared<Upload>();
  upload->first = batch.first;
  upload->mix = std::move(mix);
  upload->staged = acquire_buffer(total);
  auto* destination = upload->staged.data_ptr<std::uint8_t>();
  for (const auto& [name, array] : arrays) {
    std::memcpy(destination, array.bytes.data(), array.bytes.size());
    destination += padded_size(array);
  }
  {
    const c10::StreamGuard on_side_stream(stream_);
    upload->on_device =
        upload->staged.narrow(0, 0, total).to(context_.device(), /*non_blocking=*/true);
  }
  upload->arrived.record(stream_);

  std::int64_t offset = 0;
  for (const auto& [name, array] : arrays) {
    upload->fields[name] = upload->on_device.narrow(0, offset, std::ssize(array.bytes))
                               .view(tensor::scalar_type_of(array.dtype))
                               .view(array.shape);
    offset += padded_size(array);
  }
  return ring_.emplace_back(std::move(upload));
}

// Reuses the oldest buffer if nothing reads it any more. Otherwise the ring grows.
at::Tensor Uploader::acquire_buffer(std::int64_t bytes) {
  if (!ring_.empty() && ring_.front().use_count() == 1 && ring_.front()->arrived.query()) {
    at::Tensor buffer = ring_.front()->staged;
    ring_.pop_front();
    // On the CPU, labels and weights are views of the buffer, and may outlive their upload.
    if (buffer.numel() >= bytes && buffer.storage().use_count() == 1) return buffer;
  }
  return at::empty({bytes}, context_.staging(at::kByte));
}

at::Tensor Uploader::normalized(const at::Tensor& pixels) {
  fit_to_row(scale_, pixels.size(2));
  fit_to_row(shift_, pixels.size(2));
  const at::Tensor bytes = pixels.flatten(2);
  at::Tensor rows = at::empty_like(bytes, at::kFloat);
  // A GPU's kernel converts the bytes as it reads them. The CPU's would allocate a copy for that.
  at::addcmul_out(rows, shift_, rows.is_cuda() ? bytes : rows.copy_(bytes), scale_);
  return rows.view_as(pixels).permute({0, 3, 1, 2});
}

tensor::DeviceBatch Uploader::finish(const Upload& upload) {
  upload.arrived.block(context_.main_stream());
  if (upload.on_device.is_cuda()) upload.on_device.record_stream(context_.main_stream());
  const auto field = [&](std::string_view name) {
    const auto found = upload.fields.find(name);
    return found == upload.fields.end() ? at::Tensor() : found->second;
  };
  tensor::DeviceBatch batch{.images = normalized(field(batch::Batch::kImages)),
                            .labels = field(batch::Batch::kLabels),
                            .weights = field(batch::Batch::kWeights),
                            .target_classes = field(batch::Batch::kTargetClasses),
                            .target_shares = field(batch::Batch::kTargetShares)};
  if (!batch.labels.defined()) batch.labels = field(batch::Batch::kLabelLists);
  if (upload.mix) apply_mix(*upload.mix, upload.fields.at(kPartners), batch);
  return batch;
}

}  // namespace tarmill::trainer::engine
