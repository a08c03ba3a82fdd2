#include "trainer/engine/engine.h"

#include <ATen/Parallel.h>

#include "trainer/engine/buffers.h"
#include "trainer/engine/fixed_point.h"
#include "trainer/engine/learner.h"
#include "trainer/engine/sums.h"
#include "trainer/objectives/objective.h"
#include "trainer/optim/optimizer.h"

namespace tarmill {
namespace {

/// A `Tally` on the device, so that counting costs no wait.
class DeviceTally {
 public:
  explicit DeviceTally(at::Device device)
      : values_(at::zeros({std::ssize(Tally().values())}, at::device(device).dtype(at::kLong))) {}

  [[nodiscard]] const at::Tensor& tensor() const { return values_; }

  [[nodiscard]] at::Tensor operator[](std::int64_t Tally::* field) const {
    Tally layout;
    return values_[&(layout.*field) - layout.values().data()];
  }

  void count(const Learner::Pass& pass, const DeviceBatch& batch, int terms) const {
    add_fixed_point((*this)[&Tally::loss], pass.loss, terms, (*this)[&Tally::non_finite]);
    const at::Tensor good = batch.weights.gt(0);
    const at::Tensor guesses =
        std::get<1>(pass.logits.topk(std::min<std::int64_t>(5, pass.logits.size(1))));
    const at::Tensor hits = guesses.eq(batch.labels.unsqueeze(1)).logical_and_(good.unsqueeze(1));
    (*this)[&Tally::top1].add_(hits.select(1, 0).sum());
    (*this)[&Tally::top5].add_(hits.sum());
    (*this)[&Tally::weight].add_(good.sum());
  }

  void add(Tally& tally) const { values_.add_(on_host(tally).to(values_.device())); }
  /// Waits for the device.
  void read(Tally& tally) const { on_host(tally).copy_(values_); }

 private:
  [[nodiscard]] at::Tensor on_host(Tally& tally) const {
    return at::from_blob(tally.values().data(), values_.sizes(), at::kLong);
  }

  at::Tensor values_;
};

class TorchEngine final : public Engine {
 public:
  TorchEngine(const EngineSettings& settings, at::Device device, at::MemoryFormat layout)
      : key_(settings.seed, Purpose::dropout),
        clip_norm_(settings.optimizer.clip_norm),
        upload_(settings.normalization, device, layout),
        learner_(make_eager_learner(settings, device, layout)),
        buffers_(learner_->buffers().tensors),
        sums_(learner_->parameters().tensors, buffers_.size(), settings.reproducible),
        optimizer_(settings.optimizer.make(learner_->parameters())),
        gradients_(gradients_of(learner_->parameters().tensors)),
        tally_(device) {
    state_.add_all(kModelPrefix, learner_->parameters());
    state_.add_all(kModelPrefix, learner_->buffers());
    state_.add_all("optimizer.", optimizer_->state());
  }

  void begin(StepShape shape, Reducer& reducer) override {
    shape_ = shape;
    reducer_ = &reducer;
    sums_.begin(shape, reducer);
    tally_.tensor().zero_();
  }

  void accumulate(const Batch& batch) override {
    const DeviceBatch input = upload_(batch);
    try {
      const auto pass = learner_->accumulate(input, key_.fork(batch.first), 1.0 / shape_.samples);
      tally_.count(pass, input, shape_.micro_batches);
    } catch (...) {
      buffers_.roll_back();
      throw;
    }
    buffers_.withdraw(sums_.buffer_change(), 1.0 / shape_.micro_batches);
    sums_.end_micro_batch();
  }

  void reduce(Tally& tally) override {
    sums_.start_rest(tally_[&Tally::non_finite]);
    tally_.add(tally);
    reducer_->start_sum(tally_.tensor());
    reducer_->wait();

    sums_.conclude();
    norm_ = at::stack(at::_foreach_norm(gradients_)).norm();
    // A finite loss can still come with gradients or statistics that would ruin the state.
    tally_[&Tally::non_finite].add_((norm_ + sums_.buffer_change().sum()).isfinite().logical_not());
    tally_.read(tally);
  }

  void commit(double rate) override {
    const at::NoGradGuard no_grad;
    if (clip_norm_ > 0) at::_foreach_mul_(gradients_, (clip_norm_ / (norm_ + 1e-6)).clamp_max(1));
    optimizer_->step(rate);
    buffers_.commit(sums_.buffer_change());
  }

  void score(const Batch& batch, int terms, Tally& tally) override {
    const DeviceBatch input = upload_(batch);
    const at::Tensor logits = learner_->logits(input);
    const at::Tensor loss = (cross_entropy(logits, input.labels) * input.weights).sum();
    tally_.tensor().zero_();
    tally_.add(tally);
    tally_.count({.loss = loss, .logits = logits}, input, terms);
    tally_.read(tally);
  }

  [[nodiscard]] Snapshot snapshot() const override { return copy_out(state_); }

  void restore(const Snapshot& snapshot) override {
    copy_in(snapshot, state_);
    buffers_.accept();
  }

 private:
  const Key key_;
  const double clip_norm_;
  const Uploader upload_;
  const std::unique_ptr<Learner> learner_;
  const CommittedBuffers buffers_;
  Sums sums_;
  const std::shared_ptr<Optimizer> optimizer_;
  const std::vector<at::Tensor> gradients_;
  const DeviceTally tally_;
  NamedTensors state_;

  StepShape shape_;
  Reducer* reducer_ = nullptr;
  at::Tensor norm_;
};

void choose_kernels(bool reproducible) {
  at::Context& context = at::globalContext();
  context.setBenchmarkCuDNN(!reproducible);
  context.setDeterministicCuDNN(reproducible);
  context.setDeterministicAlgorithms(reproducible, /*warn_only=*/false);
  context.setDeterministicFillUninitializedMemory(false);
}

}  // namespace

int count_gpus() { return at::hasCUDA() ? static_cast<int>(at::getNumGPUs()) : 0; }

void use_threads(int threads) { at::set_num_threads(threads); }

std::unique_ptr<Engine> make_engine(const EngineSettings& settings, Device device) {
  choose_kernels(settings.reproducible);
  // On the CPU, batch norm loses two digits of its gradients in channels-last.
  if (!device.is_cuda()) {
    return std::make_unique<TorchEngine>(settings, at::kCPU, at::MemoryFormat::Contiguous);
  }
  const at::Device gpu(at::kCUDA, static_cast<at::DeviceIndex>(device.index));
  c10::impl::getDeviceGuardImpl(at::kCUDA)->setDevice(gpu);
  return std::make_unique<TorchEngine>(settings, gpu, at::MemoryFormat::ChannelsLast);
}

}  // namespace tarmill
