#include "trainer/engine/forward_pass.h"

#include "trainer/runners/ensemble.h"
#include "trainer/runners/snapshot_copy.h"

namespace tarmill::trainer::engine {
namespace {

template <class T>
std::vector<T> to_vector(const at::Tensor& tensor) {
  const at::Tensor on_host = tensor.cpu().contiguous();
  return {on_host.data_ptr<T>(), on_host.data_ptr<T>() + on_host.numel()};
}

Array to_table(const at::Tensor& rows) {
  return Array::table(DType::f32, to_vector<float>(rows), static_cast<std::size_t>(rows.size(0)));
}

struct SampleScores {
  at::Tensor loss;
  at::Tensor confidence;
};

SampleScores by_softmax(const at::Tensor& logits, const at::Tensor& labels) {
  const at::Tensor log_probs = logits.log_softmax(1);
  return {.loss = -log_probs.gather(1, labels.unsqueeze(1)).squeeze(1),
          .confidence = log_probs.amax(1).exp()};
}

SampleScores by_sigmoid(const at::Tensor& logits, const at::Tensor& label_lists) {
  return {
      .loss = at::binary_cross_entropy_with_logits(logits, label_lists, {}, {}, at::Reduction::None)
                  .mean(1),
      .confidence = logits.amax(1).sigmoid()};
}

}  // namespace

Classifier::Logits ForwardPass::score(const batch::Batch& batch, int terms, StepStats& stats) {
  const tensor::DeviceBatch input = uploader_.finish(*uploader_.start(batch));
  const at::Tensor logits = source_.logits(input.images);
  const auto [loss, confidence] = (is_multi_label_ ? by_sigmoid : by_softmax)(logits, input.labels);
  stats_.tensor().zero_();
  stats_.set_from_host(stats);
  stats_.add_weighted(stats_[&StepStats::loss], loss, input.weights, terms);
  stats_.add_weighted(stats_[&StepStats::confidence], confidence, input.weights, terms);
  stats_.count_hits(logits, input.labels, input.weights);
  stats_.start_reading();
  stats = stats_.read();
  return [logits] { return to_table(logits); };
}

batch::TopK ForwardPass::top_k(const batch::Batch& batch, int top) {
  const at::Tensor logits = source_.logits(uploader_.finish(*uploader_.start(batch)).images);
  const auto [probabilities, classes] =
      (is_multi_label_ ? logits.sigmoid() : logits.softmax(1)).topk(top);
  return {.classes = to_vector<std::int64_t>(classes),
          .probabilities = to_vector<float>(probabilities)};
}

Array ForwardPass::features() {
  // A head that is a convolution takes a whole map.
  const at::Tensor input = source_.features->to(at::kFloat);
  return to_table(input.dim() == 4 ? input.mean({2, 3}) : input);
}

std::unique_ptr<Classifier> make_classifier(std::span<const runners::TrainedModel> models,
                                            tensor::Device device, tensor::Precision precision,
                                            Features features) {
  const tensor::DeviceContext context(device, precision);
  const runners::ModelConfig& first = models.front().model;
  const auto ensemble = std::make_shared<runners::Ensemble>(models, context, first.normalization);
  const auto head_input = std::make_shared<at::Tensor>();
  if (features == Features::kept)
    ensemble->first().observe_features([=](const at::Tensor& input) { *head_input = input; });
  const auto logits = [=, is_multi_label = first.is_multi_label](const at::Tensor& images) {
    return is_multi_label ? ensemble->first().logits(images) : ensemble->log_probabilities(images);
  };
  return std::make_unique<ForwardPass>(
      context, first,
      ForwardPass::Source{
          .logits = logits,
          .quantization_error = [=] { return ensemble->first().quantization_error(); },
          .features = head_input});
}

weights::Snapshot effective_weights(const runners::TrainedModel& model) {
  const auto runner =
      runners::load_runner(model, tensor::DeviceContext({}, tensor::Precision::fp32));
  tensor::NamedTensors tensors = runner->effective_parameters();
  tensors.add_all("", runner->buffers());
  return runners::to_snapshot(tensors);
}

}  // namespace tarmill::trainer::engine
