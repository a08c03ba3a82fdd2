#include "trainer/runners/model_runner.h"

#include <algorithm>
#include <cmath>
#include <numbers>

#include "common/base/log.h"
#include "trainer/runners/eager_runner.h"
#include "trainer/runners/model_file.h"
#include "trainer/runners/quantize.h"
#include "trainer/runners/snapshot_copy.h"

namespace tarmill::trainer::runners {
namespace {

// Values are drawn in row-major order on the CPU, so that neither layout nor device affects them.
void reinitialize(const at::Tensor& weight, WeightInit init) {
  const auto fan_in = static_cast<double>(weight[0].numel());
  const auto fan_out = static_cast<double>(weight.select(1, 0).numel());
  const bool is_xavier = init == WeightInit::xavier_uniform || init == WeightInit::xavier_normal;
  const double stddev = std::sqrt(2 / (is_xavier ? fan_in + fan_out : fan_in));
  const at::Tensor drawn = at::empty(weight.sizes());
  if (init == WeightInit::xavier_normal || init == WeightInit::kaiming_normal) {
    drawn.normal_(0, stddev);
  } else {
    drawn.uniform_(-std::numbers::sqrt3 * stddev, std::numbers::sqrt3 * stddev);
  }
  weight.detach().copy_(drawn);
}

std::unique_ptr<ModelRunner> open_model_file(const ModelConfig& model,
                                             const tensor::DeviceContext& context,
                                             const TrainingOptions* training) {
  ModelFile file(model.choice);
  if (const auto classes = file.facts().classes) {
    file.require("a class count of", std::to_string(*classes), std::to_string(model.classes),
                 "--classes");
  }
  return model.choice.kind == ModelChoice::Kind::script
             ? open_script(file, context)
             : open_compiled(std::move(file), context, training);
}

bool shares_most_names(const weights::Snapshot& weights, const tensor::NamedTensors& model) {
  const auto is_stored = [&](const std::string& name) { return weights.find(name) != nullptr; };
  return 2 * std::ranges::count_if(model.names, is_stored) > std::ssize(model.names);
}

}  // namespace

tensor::NamedTensors ModelRunner::tensors() const {
  tensor::NamedTensors all = parameters_;
  all.add_all("", buffers_);
  return all;
}

void ModelRunner::observe_features(const std::function<void(const at::Tensor&)>& /*observer*/) {
  throw UsageError(
      "--features needs one of the models that tarmill models lists. For another, export its "
      "weights, and see examples/embeddings.py.");
}

int ModelRunner::depth_of(const std::string& /*parameter*/) const {
  throw UsageError("optimizer.layer_decay: needs one of the models that tarmill models lists.");
}

void ModelRunner::freeze_backbone() {
  if (head_.empty()) {
    throw UsageError("model.freeze: this model has no head that can be told apart.");
  }
  frozen_ = true;
  for (std::size_t i = 0; i < parameters_.size(); ++i) {
    parameters_.tensors[i].requires_grad_(is_in_head(parameters_.names[i]));
  }
}

tensor::NamedTensors ModelRunner::effective_parameters() const {
  tensor::NamedTensors result{.names = parameters_.names,
                              .tensors = tensor::detached(parameters_.tensors)};
  for (std::size_t i = 0; i < result.size(); ++i) {
    if (quantizer_ && std::ranges::count(quantized_, result.names[i]) > 0) {
      result.tensors[i] = quantized(result.tensors[i], *quantizer_);
    }
  }
  return result;
}

double ModelRunner::quantization_error() const {
  double squares = 0;
  double count = 0;
  for (std::size_t i = 0; i < parameters_.size(); ++i) {
    if (!quantizer_ || std::ranges::count(quantized_, parameters_.names[i]) == 0) continue;
    const at::Tensor weight = parameters_.tensors[i].detach();
    squares += (quantized(weight, *quantizer_) - weight).square().sum(at::kDouble).item<double>();
    count += static_cast<double>(weight.numel());
  }
  return count == 0 ? 0 : squares / count;
}

std::unique_ptr<ModelRunner> make_runner(const ModelConfig& model, const TrainingOptions& training,
                                         const tensor::DeviceContext& context,
                                         const BatchNormPeers* peers) {
  for (const shards::Split split : shards::kSplits) {
    check_sizes(model.choice, training.sizes[split], split);
  }
  tensor::seed_generator(at::kCPU, RngKey(training.seed, RngPurpose::init));
  auto runner = model.choice.native != nullptr
                    ? make_native_runner(model, training.variant, context, peers)
                    : open_model_file(model, context, &training);
  for (const at::Tensor& parameter : runner->parameters().tensors) {
    if (training.init != WeightInit::standard && parameter.dim() >= 2 &&
        parameter.requires_grad()) {
      reinitialize(parameter, training.init);
    }
  }
  if (training.frozen_backbone) runner->freeze_backbone();
  return runner;
}

std::unique_ptr<ModelRunner> load_runner(const TrainedModel& trained,
                                         const tensor::DeviceContext& context) {
  auto runner = trained.model.choice.native != nullptr
                    ? make_native_runner(trained.model, {}, context, nullptr)
                    : open_model_file(trained.model, context, nullptr);
  load_weights_into(*runner, trained, HeadPolicy::required);
  return runner;
}

void load_weights_into(ModelRunner& runner, const TrainedModel& trained, HeadPolicy head_policy) {
  if (!trained.weights) return;
  const weights::Snapshot& weights = *trained.weights;
  const tensor::NamedTensors all = runner.tensors();
  const tensor::NamedTensors own_head =
      all.where([&](const std::string& name, const auto&) { return runner.is_in_head(name); });
  const bool takes_head =
      head_policy == HeadPolicy::required ||
      (head_policy == HeadPolicy::if_it_fits && mismatches(weights, own_head).empty());
  const auto is_taken = [&](const std::string& name) {
    return takes_head || !runner.is_in_head(name);
  };
  // Older files lack `num_batches_tracked`, which nothing reads.
  const tensor::NamedTensors to_load = all.where([&](const std::string& name, const auto&) {
    return is_taken(name) &&
           (weights.find(name) != nullptr || !name.ends_with("num_batches_tracked"));
  });

  auto problems = mismatches(weights, to_load);
  for (const weights::Snapshot::Entry& entry : weights.entries()) {
    if (is_taken(entry.name) && std::ranges::count(all.names, entry.name) == 0) {
      problems.push_back(entry.name + " is not in the model");
    }
  }
  if (!problems.empty()) {
    throw UsageError(
        "{}: these are not weights of {}: {}. Set model.name to their model.{}", trained.source,
        trained.model.choice.name, summarize_problems(problems),
        shares_most_names(weights, all)
            ? ""
            : " If timm or another library names that model's tensors, make a model file of its "
              "definition: python -m tarmill.model_file timm:NAME model.pt --classes N, and set "
              "model.name=model.pt.");
  }
  if (!takes_head) log::info("{} is for other classes, so the head starts afresh", trained.source);
  copy_from_snapshot(weights, to_load);
}

}  // namespace tarmill::trainer::runners
