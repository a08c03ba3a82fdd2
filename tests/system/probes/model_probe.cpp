// Answers questions about the native models. Each request and each reply is one line of JSON.

#include <ATen/CPUGeneratorImpl.h>
#include <ATen/Parallel.h>
#include <ATen/autocast_mode.h>

#include <iostream>

#include "common/base/json.h"
#include "trainer/models/model.h"
#include "trainer/weights/weight_file.h"

namespace tarmill::trainer {
namespace {

using Request = nlohmann::json;

const models::ModelKind& kind_in(const Request& request) {
  const auto& kinds = models::native_models();
  return kinds.at(
      std::ranges::find(kinds, request.at("model").get<std::string>(), &models::ModelKind::name) -
      kinds.begin());
}

models::TrainingVariant variant_in(const Request& request) {
  models::TrainingVariant variant{.zero_init_residual = request.value("zero_init_residual", false)};
  if (request.contains("drop_path")) variant.drop_path = request.at("drop_path").get<double>();
  return variant;
}

void seed_from(const Request& request) {
  at::Generator generator = at::detail::getDefaultCPUGenerator();
  generator.set_current_seed(request.value("seed", 0));
}

/// The values that the reference vectors give a tensor of that name.
at::Tensor pattern(std::string_view name, at::IntArrayRef shape) {
  std::int64_t hash = 0;
  for (std::int64_t i = 0; i < std::ssize(name); ++i) hash += (i + 1) * name[i];
  const at::Tensor values = at::empty(shape, at::kDouble);
  auto* next = values.data_ptr<double>();
  for (std::int64_t i = 0, count = values.numel(); i < count; ++i) {
    next[i] = static_cast<double>((31 * i * i + 7919 * i + 104729 * hash) % 65521) / 32760 - 1;
  }
  return values;
}

at::Tensor reference_weight(const std::string& name, const at::Tensor& like) {
  const at::Tensor u = pattern(name, like.sizes());
  if (like.dim() >= 2) return u * std::sqrt(3 / static_cast<double>(u[0].numel()));
  return u * 0.1 + (name.ends_with("weight") ? 1 : 0);
}

void load(const models::Model& model, const Request& request) {
  const at::NoGradGuard no_grad;
  if (!request.contains("weights")) {
    for (const auto& item : model.named_parameters()) {
      item->copy_(reference_weight(item.key(), *item));
    }
    return;
  }
  const weights::Snapshot file = weights::read_weights(request.at("weights").get<std::string>());
  for (const auto& tensors : {model.named_parameters(), model.named_buffers()}) {
    for (const auto& item : tensors) {
      const weights::Snapshot::Entry* entry = file.find(item.key());
      if (entry == nullptr) throw DataError("the file has no {}", item.key());
      item->copy_(at::from_blob(&file.data()[entry->offset], entry->shape,
                                entry->dtype == DType::i64 ? at::kLong : at::kFloat));
    }
  }
}

std::vector<double> numbers(const at::Tensor& tensor) {
  const at::Tensor flat = tensor.detach().to(at::kDouble).contiguous();
  return {flat.data_ptr<double>(), flat.data_ptr<double>() + flat.numel()};
}

using Tensors = torch::OrderedDict<std::string, at::Tensor>;

/// Returns each tensor's norm, followed by some dozens of its values, evenly spread.
Json digests(const Tensors& tensors) {
  Json all = Json::object();
  for (const auto& item : tensors) {
    const at::Tensor flat =
        item->detach().flatten().to(at::promote_types(item->scalar_type(), at::kFloat));
    const std::int64_t step = flat.numel() / 64 * 2 + 1;
    all[item.key()] = numbers(flat.slice(0, 0, std::nullopt, step));
    all[item.key()].insert(all[item.key()].begin(), flat.norm().item<double>());
  }
  return all;
}

Json shapes(const Tensors& tensors) {
  Request all = Request::array();
  for (const auto& item : tensors) all.push_back(Request::array({item.key(), item->sizes().vec()}));
  return all;
}

Json list_models(const Request&) {
  Json all = Json::object();
  for (const models::ModelKind& kind : models::native_models()) {
    all[kind.name] = {{"head", kind.head}, {"parameters", models::count_parameters(kind, 1000)}};
  }
  return all;
}

Json describe(const Request& request) {
  const auto model = kind_in(request).make_on_meta(request.at("classes"));
  return {{"parameters", shapes(model->named_parameters())},
          {"buffers", shapes(model->named_buffers())},
          {"transformed", model->transform_weights({})}};
}

Json depths(const Request& request) {
  const auto model = kind_in(request).make_on_meta(request.at("classes"));
  Json all = Json::object();
  for (const auto& item : model->named_parameters()) all[item.key()] = model->depth_of(item.key());
  return all;
}

Json check_size(const Request& request) {
  return kind_in(request).size_error({request.at("height"), request.at("width")});
}

Json initialise(const Request& request) {
  seed_from(request);
  const auto model = kind_in(request).make(request.at("classes"), variant_in(request));
  const at::NoGradGuard no_grad;
  Json statistics = Json::object();
  for (const auto& item : model->named_parameters()) {
    const at::Tensor sample = item->flatten().slice(0, 0, 100'000);
    statistics[item.key()] =
        numbers(at::stack({sample.mean(), sample.square().mean().sqrt(), sample.abs().max()}));
  }
  return {{"statistics", statistics}, {"values", digests(model->named_parameters())}};
}

void set_modes(models::Model& model, const std::string& mode) {
  model.train(mode == "train");
  if (mode != "batch statistics") return;
  for (const auto& part : model.modules()) {
    if (part->named_buffers(/*recurse=*/false).contains("running_mean")) part->train();
  }
}

Json run(const Request& request) {
  const auto model = kind_in(request).make(request.at("classes"), variant_in(request));
  const at::ScalarType type = request.value("double", false) ? at::kDouble : at::kFloat;
  const auto layout = request.value("channels_last", false) ? at::MemoryFormat::ChannelsLast
                                                            : at::MemoryFormat::Contiguous;
  for (const auto& tensors : {model->parameters(), model->buffers()}) {
    for (const at::Tensor& tensor : tensors) {
      if (tensor.is_floating_point()) tensor.set_data(tensor.detach().to(type));
      if (tensor.dim() == 4) tensor.set_data(tensor.detach().contiguous(layout));
    }
  }
  load(*model, request);

  Json answer{{"batch_norms", Json::array()}};
  if (request.value("square_weights", false)) {
    (void)model->transform_weights([](const at::Tensor& weight) { return weight.square(); });
  }
  if (request.value("watch_batch_norm", false)) {
    model->replace_batch_norm([&](const at::Tensor& x, const at::Tensor& weight,
                                  const at::Tensor& bias, const at::Tensor& mean,
                                  const at::Tensor& variance, double momentum, double eps) {
      answer["batch_norms"].push_back(
          {{"in_layout", x.is_contiguous(layout)}, {"bf16", x.scalar_type() == at::kBFloat16}});
      return at::batch_norm(x, weight, bias, mean, variance, true, momentum, eps, false);
    });
  }
  const at::Tensor input = pattern("input", request.at("input").get<std::vector<std::int64_t>>())
                               .to(type)
                               .contiguous(layout);
  if (request.value("evaluate_first", false)) {
    model->eval();
    answer["eval_logits"] = numbers(model->forward(input));
  }
  set_modes(*model, request.at("mode"));
  seed_from(request);
  at::autocast::set_autocast_enabled(at::kCPU, request.value("bf16", false));
  const at::Tensor logits = model->forward(input);
  at::autocast::set_autocast_enabled(at::kCPU, false);
  answer["logits"] = numbers(logits);
  answer["buffers"] = digests(model->named_buffers());
  if (!request.value("gradients", false)) return answer;
  (logits * pattern("loss", logits.sizes())).sum().backward();
  Tensors gradients;
  for (const auto& item : model->named_parameters()) gradients.insert(item.key(), item->grad());
  answer["gradients"] = digests(gradients);
  return answer;
}

Json answer_to(const std::string& line) try {
  const std::map<std::string, Json (*)(const Request&)> questions{
      {"list", list_models},     {"describe", describe},     {"depths", depths},
      {"objection", check_size}, {"initialise", initialise}, {"run", run}};
  const Request request = Request::parse(line);
  return {{"answer", questions.at(request.at("ask"))(request)}};
} catch (const std::exception& error) {
  const std::string_view what = error.what();
  return {{"error", what.substr(0, what.find('\n'))}};
}

}  // namespace
}  // namespace tarmill::trainer

int main() try {
  at::set_num_threads(1);
  for (std::string line; std::getline(std::cin, line);) {
    std::cout << tarmill::to_text(tarmill::trainer::answer_to(line)) << '\n' << std::flush;
  }
} catch (...) {
  std::terminate();
}
