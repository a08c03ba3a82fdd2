#include "trainer/models/families/family.h"

// The net follows Keller Jordan, "94% on CIFAR-10 in 3.29 Seconds on a Single GPU" (2024).

namespace tarmill::trainer::models {
namespace {

constexpr int kWhitenedChannels = 24;

// Whitens 2x2 patches. The paper takes the principal components of the training set's patches. For
// photos, those are close to each of three opponent colours in each of four Haar patterns, so the
// filters need no data but their variances. Each filter comes with both signs.
void whitening_filters(const at::Tensor& weight, Fans /*fans*/) {
  const at::Tensor colours = at::tensor({1., 1., 1., 1., 0., -1., 1., -2., 1.}).view({3, 3});
  const at::Tensor haar = at::tensor({1., 1., 1., -1.}).view({2, 2});
  const at::Tensor filters = at::kron(colours, at::kron(haar, haar));
  // Measured on CIFAR-10's training images, normalised by their own mean and deviation.
  const at::Tensor variances = at::tensor(
      {10.1, 0.347, 0.402, 0.0555, 0.746, 0.0038, 0.0056, 0.0002, 0.176, 0.0017, 0.0022, 0.0001});
  constexpr double kLeastVariance = 5e-4;
  const at::Tensor scaled =
      filters / (filters.square().sum(1) * (variances + kLeastVariance)).sqrt().unsqueeze(1);
  weight.copy_(at::cat({scaled, -scaled}).view_as(weight));
}

// The first filters pass their input through, and the others are PyTorch's default.
void partial_identity(const at::Tensor& weight, Fans fans) {
  uniform_fan_in(weight, fans);
  const at::Tensor first = weight.narrow(0, 0, weight.size(1)).zero_();
  first.select(3, 1).select(2, 1).fill_diagonal_(1);
}

Layer airbench_block(const Scope& scope, int in_channels, int width) {
  return sequential({conv(scope / "conv1", {in_channels, width, 3}), max_pool(2, 2),
                     batch_norm(scope / "bn1", width), gelu,
                     conv(scope / "conv2", {width, width, 3}), batch_norm(scope / "bn2", width),
                     gelu});
}

Layer airbench(int last_width, const Scope& root, int classes) {
  const Scope whiten = root.with_init({whitening_filters}) / "whiten";
  Layers layers{conv(whiten, {3, kWhitenedChannels, 2, 1, 1, /*padding=*/0}), gelu};
  whiten.module().parameters().front().requires_grad_(false);

  const Scope net = root.with_style({.conv = {partial_identity}, .momentum = 0.4});
  int channels = kWhitenedChannels;
  for (int block = 0; const int width : {64, last_width, last_width}) {
    layers.push_back(airbench_block(net / "blocks" / block++, channels, width));
    channels = width;
  }
  return sequential({sequential(layers), [](const at::Tensor& x) { return x.amax({2, 3}); },
                     linear(net / "fc", channels, classes, /*bias=*/false)});
}

}  // namespace

void add_airbench(ModelRegistry& registry) {
  registry.add("airbench", "fc", std::bind_front(airbench, 128), SizeRule::at_least(9));
  registry.add("airbench_wide", "fc", std::bind_front(airbench, 256), SizeRule::at_least(9));
}

}  // namespace tarmill::trainer::models
