#include "trainer/models/families/family.h"

namespace tarmill::trainer::models {
namespace {

struct DenseNet {
  std::string_view name;
  int growth_rate;  // The channels that each layer adds.
  std::array<int, 4> depths;
};

constexpr auto kDenseNets = std::to_array<DenseNet>({
    {"densenet121", 32, {6, 12, 24, 16}},
    {"densenet161", 48, {6, 12, 36, 24}},
    {"densenet169", 32, {6, 12, 32, 32}},
    {"densenet201", 32, {6, 12, 48, 32}},
});

Layer dense_layer(const Scope& scope, int in_channels, int growth_rate) {
  scope.begin_layer();
  const int inner = 4 * growth_rate;
  const Layer grow = sequential(
      {batch_norm(scope / "norm1", in_channels), relu, conv(scope / "conv1", {in_channels, inner}),
       batch_norm(scope / "norm2", inner), relu, conv(scope / "conv2", {inner, growth_rate, 3})});
  return [=](const at::Tensor& x) { return at::cat({x, grow(x)}, 1); };
}

Layer dense_transition(const Scope& scope, int in_channels) {
  return sequential({batch_norm(scope / "norm", in_channels), relu,
                     conv(scope / "conv", {in_channels, in_channels / 2}),
                     [](const at::Tensor& x) { return at::avg_pool2d(x, 2); }});
}

void kaiming_normal_fan_in(const at::Tensor& tensor, Fans fans) {
  tensor.normal_(0, std::sqrt(2 / fans.in));
}

Layer densenet(const DenseNet& variant, const Scope& root, int classes) {
  const Scope net = root.with_style({.conv = {kaiming_normal_fan_in}, .linear = {uniform_fan_in}});
  const Scope features = net / "features";
  int channels = 2 * variant.growth_rate;
  Layers layers{conv(features / "conv0", {3, channels, 7, 2}),
                batch_norm(features / "norm0", channels), relu, max_pool(3, 2, 1)};
  for (int stage = 0; stage < 4; ++stage) {
    if (stage > 0) {
      layers.push_back(dense_transition(features / fmt::format("transition{}", stage), channels));
      channels /= 2;
    }
    const Scope block = features / fmt::format("denseblock{}", stage + 1);
    for (int i = 1; i <= variant.depths[stage]; ++i, channels += variant.growth_rate) {
      layers.push_back(
          dense_layer(block / fmt::format("denselayer{}", i), channels, variant.growth_rate));
    }
  }
  net.begin_layer();
  return sequential({sequential(layers), batch_norm(features / "norm5", channels), relu,
                     spatial_mean, linear(net / "classifier", channels, classes)});
}

}  // namespace

void add_densenets(ModelRegistry& registry) {
  registry.add(kDenseNets, "classifier", densenet, SizeRule::at_least(29));
}

}  // namespace tarmill::trainer::models
