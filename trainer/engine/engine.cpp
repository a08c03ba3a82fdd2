#include "trainer/engine/engine.h"

#include "common/base/log.h"
#include "trainer/engine/buffers.h"
#include "trainer/engine/ema.h"
#include "trainer/engine/forward_pass.h"
#include "trainer/engine/gradient_buckets.h"
#include "trainer/engine/state_copier.h"
#include "trainer/objectives/objective.h"
#include "trainer/optim/optimizer.h"
#include "trainer/runners/ensemble.h"
#include "trainer/runners/snapshot_copy.h"

namespace tarmill::trainer::engine {
namespace {

tensor::NamedTensors prefixed(std::string_view prefix, const tensor::NamedTensors& tensors) {
  tensor::NamedTensors result;
  result.add_all(prefix, tensors);
  return result;
}

/// Any loss serves a pass in which no sample has weight.
class SumOfLogits final : public runners::Loss {
 public:
  [[nodiscard]] runners::Losses losses(const at::Tensor& logits,
                                       const runners::Targets& /*targets*/) const override {
    return {.total = logits.sum(1)};
  }
};

class TorchEngine final : public Engine {
 public:
  TorchEngine(const EngineConfig& config, tensor::Device device,
              std::span<const runners::TrainedModel> teachers)
      : config_(config),
        context_(device, config.precision, config.reproducible),
        uploader_(context_, config.model.normalization),
        teachers_(teachers, context_, config.model.normalization),
        objective_(config.objective.make(config.model.classes, teachers_)),
        runner_(runners::make_runner(config.model, config.training_options(), context_,
                                     config.global_batch_norm ? &peers_ : nullptr)),
        trainable_(runner_->parameters().where(
            [](const auto&, const at::Tensor& tensor) { return tensor.requires_grad(); })),
        buffers_(runner_->buffers().tensors, context_.device()),
        buckets_(context_, trainable_.tensors, buffers_.size(), config.reproducible),
        optimizers_(
            config.optimizer, trainable_,
            {.is_in_head = std::bind_front(&runners::ModelRunner::is_in_head, runner_.get()),
             .depth = std::bind_front(&runners::ModelRunner::depth_of, runner_.get())}),
        ema_(config.ema_decay ? std::optional(Ema(runner_->tensors(), *config.ema_decay))
                              : std::nullopt),
        copier_(context_, state()),
        stats_(context_) {}

  std::shared_ptr<const Upload> upload(const batch::Batch& batch) override {
    const auto& shape = batch[batch::Batch::kImages].shape;
    const image::Size size{.height = static_cast<int>(shape.at(1)),
                           .width = static_cast<int>(shape.at(2))};
    return uploader_.start(
        batch, config_.mixing.draw(size, static_cast<int>(batch.count()),
                                   RngKey(config_.seed, RngPurpose::mix).fork(batch.first)));
  }

  void begin(StepShape shape, distributed::Reducer& reducer) override {
    shape_ = shape;
    peers_ = {.reducer = &reducer};
    pending_.clear();
    if (config_.global_batch_norm) {
      peers_.own_mask = at::zeros({shape.micro_batches}, at::device(context_.device()));
      shape.own = 1;
    }
    buckets_.begin(shape, reducer);
    stats_.tensor().zero_();
  }

  void accumulate(const Upload& upload) override {
    if (pending_.empty()) first_position_ = upload.first;
    pending_.push_back(objective_->loss_inputs(uploader_.finish(upload)));
    if (config_.global_batch_norm) {
      // A step's micro-batches are consecutive, so no two of them get the same slot.
      peers_.own_mask[upload.first / config_.micro % shape_.micro_batches].fill_(1);
      if (++peers_.own_micro_batches < shape_.own) return;
    }
    train_on_pending();
  }

  void start_reduction(const StepStats& stats) override {
    // Every rank must take part in global batch norm's all-reduces, even if it has no images.
    if (config_.global_batch_norm && (shape_.own == 0 || stats.unfinished > 0)) run_dummy_pass();
    buckets_.start_remaining(stats_[&StepStats::non_finite]);
    stats_.set_from_host(stats);
    peers_.reducer->all_reduce_async(stats_.tensor());
  }

  double await_reduction(StepStats& stats) override {
    computed_.record(context_.main_stream());
    peers_.reducer->join();
    reduced_.record(context_.main_stream());
    buckets_.finalize();
    stats_.start_reading();
    peers_.reducer->wait();
    stats = stats_.read();
    // A finite loss can still come with gradients or statistics that would ruin the state.
    if (!buckets_.are_finite()) ++stats.non_finite;
    return computed_.seconds_until(reduced_);
  }

  void commit(const optim::Update& update) override {
    const at::NoGradGuard no_grad;
    if (const double limit = config_.optimizer.clip_norm; limit > 0) buckets_.clip_gradients(limit);
    optimizers_.step(update);
    runner_->note_new_weights();
    buffers_.commit(buckets_.buffer_change());
    if (ema_) ema_->update();
  }

  [[nodiscard]] std::vector<optim::LayerRatio> layer_ratios() const override {
    return optimizers_.layer_ratios();
  }

  Classifier& classifier(EvalTarget target) override {
    const auto logits = [this, target](const at::Tensor& images) {
      if (target == EvalTarget::teachers) return teachers_.log_probabilities(images);
      std::optional<Ema::ScopedSwap> ema_swap;
      if (target == EvalTarget::ema && ema_) ema_swap.emplace(*ema_);
      return runner_->logits(images);
    };
    const ForwardPass::Source source{
        .logits = logits, .quantization_error = [this] { return runner_->quantization_error(); }};
    return classifiers_.try_emplace(target, context_, config_.model, source).first->second;
  }

  std::function<weights::Snapshot()> capture() override { return copier_.capture(); }
  void await_capture() const override { copier_.synchronize(); }
  void release_capture() override { copier_.release(); }

  void restore(const weights::Snapshot& snapshot) override {
    const tensor::NamedTensors model = prefixed(weights::kModelPrefix, runner_->tensors());
    if (const auto problems = runners::mismatches(snapshot, model); !problems.empty()) {
      throw DataError(
          "the checkpoint is of another model: {}. Use the model and classes that it was trained "
          "with.",
          runners::summarize_problems(problems));
    }
    runners::copy_from_snapshot(snapshot, model);
    on_weights_loaded();
    // The optimizer or the EMA may have been changed on purpose, with --from or --allow-change.
    for (const auto& [what, tensors] : auxiliary_state()) {
      if (runners::mismatches(snapshot, tensors).empty()) {
        runners::copy_from_snapshot(snapshot, tensors);
      } else {
        log::warning("the checkpoint has no state for this {}, which starts afresh", what);
      }
    }
  }

  void start_from(const runners::TrainedModel& trained, bool same_classes) override {
    runners::load_weights_into(
        *runner_, trained,
        same_classes ? runners::HeadPolicy::if_it_fits : runners::HeadPolicy::fresh);
    on_weights_loaded();
  }

 private:
  // Runs one forward and backward pass over the pending micro-batches.
  void train_on_pending() {
    const double share = static_cast<double>(pending_.size()) / shape_.micro_batches;
    const runners::LossInputs loss_inputs =
        runners::LossInputs::concatenated(std::exchange(pending_, {}));
    const runners::ModelRunner::Pass pass = run_pass(loss_inputs, *objective_, share);
    const auto add = [&](const at::Tensor& field, const at::Tensor& values) {
      stats_.add_weighted(field, values, loss_inputs.weights, shape_.micro_batches);
    };
    add(stats_[&StepStats::loss], pass.losses.total);
    for (std::size_t i = 0; i < pass.losses.metrics.size(); ++i)
      add(stats_.metric(i), pass.losses.metrics[i]);
    stats_.count_hits(pass.logits, loss_inputs.truth, loss_inputs.weights);
  }

  // Runs a pass on one blank image of weight 0, only to join global batch norm's all-reduces.
  void run_dummy_pass() {
    const auto& sizes = config_.sizes.train;
    const image::Size size =
        sizes.empty() ? image::Size{.height = 256, .width = 256} : sizes.front();
    const at::TensorOptions floats = at::device(context_.device());
    peers_.own_micro_batches = 0;
    peers_.own_mask.zero_();
    (void)run_pass(
        {.images = at::zeros({1, size.height, size.width, 3}, floats).permute({0, 3, 1, 2}),
         .weights = at::zeros({1}, floats),
         .targets = {at::zeros({1, config_.model.classes}, floats)}},
        SumOfLogits(), 0);
  }

  runners::ModelRunner::Pass run_pass(const runners::LossInputs& loss_inputs,
                                      const runners::Loss& loss, double share) {
    tensor::seed_generator(context_.device(),
                           RngKey(config_.seed, RngPurpose::dropout).fork(first_position_));
    try {
      runners::ModelRunner::Pass pass =
          runner_->accumulate(loss_inputs, loss, 1.0 / shape_.samples);
      buffers_.extract_change(buckets_.buffer_change(), share);
      buckets_.end_micro_batch();
      return pass;
    } catch (...) {
      buffers_.roll_back();
      throw;
    }
  }

  void on_weights_loaded() {
    runner_->note_new_weights();
    buffers_.accept_live();
    at::_foreach_zero_(optimizers_.state().tensors);
    if (ema_) ema_->reset();
  }

  [[nodiscard]] std::map<std::string_view, tensor::NamedTensors> auxiliary_state() const {
    return {{"optimizer", prefixed("optimizer.", optimizers_.state())},
            {"EMA", ema_ ? prefixed(kEmaPrefix, ema_->tensors()) : tensor::NamedTensors()}};
  }

  [[nodiscard]] tensor::NamedTensors state() const {
    tensor::NamedTensors all = prefixed(weights::kModelPrefix, runner_->tensors());
    for (const auto& [what, tensors] : auxiliary_state()) all.add_all("", tensors);
    return all;
  }

  const EngineConfig config_;
  const tensor::DeviceContext context_;
  Uploader uploader_;
  runners::Ensemble teachers_;
  const std::shared_ptr<objectives::Objective> objective_;
  runners::BatchNormPeers peers_;
  const std::unique_ptr<runners::ModelRunner> runner_;
  const tensor::NamedTensors trainable_;
  const CommittedBuffers buffers_;
  GradientBuckets buckets_;
  optim::Optimizers optimizers_;
  const std::optional<Ema> ema_;
  StateCopier copier_;
  DeviceStats stats_;
  std::map<EvalTarget, ForwardPass> classifiers_;

  // The state of the current step.
  StepShape shape_;
  std::vector<runners::LossInputs> pending_;  // More than one only with global batch norm.
  std::int64_t first_position_ = 0;           // The position of the first pending sample.
  tensor::StreamEvent computed_;
  tensor::StreamEvent reduced_;
};

}  // namespace

std::unique_ptr<Engine> make_engine(const EngineConfig& config, tensor::Device device,
                                    std::span<const runners::TrainedModel> teachers) {
  return std::make_unique<TorchEngine>(config, device, teachers);
}

}  // namespace tarmill::trainer::engine
