// Each test prints its figures, which docs/performance.md quotes.

#include <fmt/format.h>

#include "tests/cuda/mock_rank.h"
#include "trainer/models/model.h"
#include "trainer/tensor/device_context.h"

namespace tarmill::trainer {
namespace {

constexpr int kMicro = 32;
constexpr int kSide = 224;
constexpr int kClasses = 1000;
constexpr int kBatchNorms = 53;

MockRank resnet50(std::string_view model_keys = "", std::string_view other_keys = "") {
  return {fmt::format("{{model: {{name: resnet50, classes: {}, {}}}, batch: {{micro: {}}}, "
                      "optimizer: {{name: sgd, weight_decay: 1e-4}}, precision: bf16, {}}}",
                      kClasses, model_keys, kMicro, other_keys),
          kSide};
}

/// Counts the bare model's launches in a forward pass, and a backward pass from a given gradient of
/// its logits. If `norm` is empty, batch norm is LibTorch's.
std::int64_t model_launches(const engine::EngineConfig& config,
                            const models::BatchNormFunction& norm = {}) {
  const tensor::DeviceContext context(kMockGpu, config.precision);
  const auto model = config.model.choice.native->make(kClasses, {});
  model->to(context.device());
  model->replace_batch_norm(norm);
  for (const at::Tensor& parameter : model->parameters()) {
    if (parameter.dim() == 4) parameter.set_data(parameter.clone(at::MemoryFormat::ChannelsLast));
  }
  const at::Tensor images = at::empty({kMicro, 3, kSide, kSide}, at::device(context.device()),
                                      at::MemoryFormat::ChannelsLast);
  const at::Tensor gradient = at::empty({kMicro, kClasses}, at::device(context.device()));
  const auto forward = [&] {
    const tensor::Autocast autocast(context);
    return model->forward(images).to(at::kFloat);
  };
  forward().backward(gradient);  // cuDNN chooses its algorithms.
  model->zero_grad();
  return counts_of([&] { forward().backward(gradient); }).launches();
}

at::Tensor no_norm(const at::Tensor& x, const at::Tensor& /*weight*/, const at::Tensor& /*bias*/,
                   const at::Tensor& /*mean*/, const at::Tensor& /*variance*/, double /*momentum*/,
                   double /*eps*/) {
  return x;
}

}  // namespace

TEST(Launches, TheEngineAddsAtMost60ToAResNet50MicroBatch) {
  MockRank rank = resnet50();
  const std::int64_t model = model_launches(rank.config());
  const mock_cuda::Counts one = rank.count_step(1);
  const mock_cuda::Counts eight = rank.count_step(8);
  const std::int64_t each = (eight - one).launches() / 7 - model;
  fmt::print(
      "The model makes {} launches. The engine adds {} to each further micro-batch, {} to a step "
      "of one and {} to a step of eight, beside {} all-reduces.\n",
      model, each, one.launches() - one.collectives - model,
      eight.launches() - eight.collectives - 8 * model, one.collectives);
  EXPECT_LE(each, 60);
  EXPECT_LE(one.launches() - one.collectives - model, 60);
  EXPECT_EQ(eight.collectives, one.collectives);
  EXPECT_EQ(eight.waits, 1);
}

TEST(Launches, GlobalBatchNormMakesAtMost15ALayer) {
  MockRank local = resnet50();
  const std::int64_t libtorch_launches =
      model_launches(local.config()) - model_launches(local.config(), no_norm);
  const mock_cuda::Counts more = resnet50("batch_norm: global").count_step(1) - local.count_step(1);
  const double per_layer = static_cast<double>(libtorch_launches + more.launches()) / kBatchNorms;
  fmt::print("Global batch norm makes {:.1f} launches a layer, and LibTorch's own {:.1f}.\n",
             per_layer, static_cast<double>(libtorch_launches) / kBatchNorms);
  EXPECT_LE(per_layer, 15);
  EXPECT_EQ(more.collectives, 2 * kBatchNorms);
  EXPECT_EQ(more.waits, 0);
}

TEST(Launches, WeightsAreQuantizedOnceAStep) {
  MockRank plain = resnet50();
  for (const runners::Quantizer::Kind& kind : runners::Quantizer::kKinds) {
    MockRank quantized = resnet50("", fmt::format("quantize: {{name: {}}}", kind.name));
    const std::int64_t in_one = (quantized.count_step(1) - plain.count_step(1)).launches();
    const std::int64_t in_four = (quantized.count_step(4) - plain.count_step(4)).launches();
    fmt::print("{} adds {} launches to a step of one micro-batch, and {} to a step of four.\n",
               kind.name, in_one, in_four);
    EXPECT_GT(in_one, 0);
    EXPECT_EQ(in_four, in_one);
  }
}

}  // namespace tarmill::trainer
