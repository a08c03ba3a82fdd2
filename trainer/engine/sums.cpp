#include "trainer/engine/sums.h"

#include <torch/csrc/autograd/function_hook.h>
#include <torch/csrc/autograd/variable.h>

#include <algorithm>

#include "trainer/engine/fixed_point.h"

namespace tarmill {
namespace {

// Each gradient starts on a cache line, as a tensor of its own would.
std::int64_t padded(std::int64_t floats) { return (floats + 15) / 16 * 16; }

// A collective has a fixed cost, and the last bucket cannot overlap: a few large ones are best.
std::int64_t bucket_target(std::int64_t total) {
  return std::clamp<std::int64_t>(total / 4, 1 << 16, 6 << 20);
}

}  // namespace

class Sums::Hook final : public torch::autograd::PostAccumulateGradHook {
 public:
  Hook(Sums& sums, std::size_t bucket) : sums_(sums), bucket_(bucket) {}
  void operator()(const at::Tensor& /*parameter*/) override { sums_.gradient_is_ready(bucket_); }

 private:
  Sums& sums_;
  std::size_t bucket_;
};

Sums::Sums(const std::vector<at::Tensor>& parameters, std::int64_t buffer_size, bool exact) {
  std::int64_t total = buffer_size;
  for (const at::Tensor& parameter : parameters) total += padded(parameter.numel());
  const at::TensorOptions options = parameters.front().options();
  floats_ = at::zeros({total}, options);
  refused_ = at::zeros({}, options.dtype(at::kLong));
  if (exact) fixed_ = at::zeros({total}, options.dtype(at::kLong));

  std::int64_t offset = 0;
  buckets_.emplace_back();
  for (std::size_t i = parameters.size(); i-- > 0;) {
    const at::Tensor& parameter = parameters[i];
    if (buckets_.back().size >= bucket_target(total)) buckets_.push_back({.start = offset});
    parameter.mutable_grad() = floats_.as_strided(parameter.sizes(), parameter.strides(), offset);
    torch::autograd::impl::set_post_acc_grad_hooks(
        parameter, std::make_unique<Hook>(*this, buckets_.size() - 1));
    offset += padded(parameter.numel());
    buckets_.back().size += padded(parameter.numel());
    ++buckets_.back().parts;
  }
  // No hook announces this part, so the last bucket always waits for `start_rest`.
  buffer_change_ = floats_.narrow(0, offset, buffer_size);
  buckets_.back().size += buffer_size;
  ++buckets_.back().parts;
}

void Sums::begin(StepShape shape, Reducer& reducer) {
  shape_ = shape;
  reducer_ = &reducer;
  micro_batches_left_ = shape.own;
  started_ = 0;
  for (Bucket& bucket : buckets_) bucket.missing = bucket.parts;
  floats_.zero_();
  refused_.zero_();
  if (fixed_.defined()) fixed_.zero_();
}

void Sums::end_micro_batch() {
  // The last one is folded bucket by bucket, as they start.
  if (--micro_batches_left_ > 0 && fixed_.defined()) fold(0, floats_.numel());
}

void Sums::start_rest(const at::Tensor& refused) {
  while (started_ < buckets_.size()) start_next();
  refused.add_(refused_);
}

void Sums::conclude() const {
  if (fixed_.defined()) floats_.copy_(fixed_).div_(kFixedPointOne);
}

void Sums::gradient_is_ready(std::size_t bucket) {
  if (micro_batches_left_ != 1) return;
  --buckets_[bucket].missing;
  // In order, even if a later one is whole first: every rank must start the same sequence.
  while (buckets_[started_].missing == 0) start_next();
}

void Sums::fold(std::int64_t start, std::int64_t size) const {
  const at::Tensor part = floats_.narrow(0, start, size);
  add_fixed_point(fixed_.narrow(0, start, size), part, shape_.micro_batches, refused_);
  part.zero_();
}

void Sums::start_next() {
  const Bucket& bucket = buckets_[started_++];
  if (fixed_.defined()) fold(bucket.start, bucket.size);
  reducer_->start_sum((fixed_.defined() ? fixed_ : floats_).narrow(0, bucket.start, bucket.size));
}

}  // namespace tarmill
