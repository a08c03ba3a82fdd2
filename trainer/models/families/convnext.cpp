#include <numeric>

#include "trainer/models/families/family.h"

namespace tarmill::trainer::models {
namespace {

struct ConvNeXt {
  std::string_view name;
  int width;  // The first stage's width. Each later stage doubles it.
  std::array<int, 4> depths;
  double stochastic_depth_prob;  // Rises from 0 in the first block to this in the last.
};

constexpr auto kConvNeXts = std::to_array<ConvNeXt>({
    {"convnext_tiny", 96, {3, 3, 9, 3}, 0.1},
    {"convnext_small", 96, {3, 3, 27, 3}, 0.4},
    {"convnext_base", 128, {3, 3, 27, 3}, 0.5},
    {"convnext_large", 192, {3, 3, 27, 3}, 0.5},
});

/// Applies `layer` with the channels as the last dimension. In channels-last that copies nothing.
Layer at_each_pixel(Layer layer) {
  return [layer = std::move(layer)](const at::Tensor& x) {
    return layer(x.permute({0, 2, 3, 1})).permute({0, 3, 1, 2});
  };
}

Layer convnext_block(const Scope& scope, int width, double stochastic_depth_prob) {
  const at::Tensor scale = scope.parameter("layer_scale", {width, 1, 1}, constant(1e-6));
  const Scope block = scope / "block";
  return residual(scope,
                  sequential({conv(block / 0, Conv::depthwise(width, 7, 1).biased()),
                              at_each_pixel(sequential({layer_norm(block / 2, width),
                                                        linear(block / 3, width, 4 * width), gelu,
                                                        linear(block / 5, 4 * width, width)})),
                              [scale](const at::Tensor& x) { return x * scale; }}),
                  stochastic_depth_prob);
}

Layer convnext(const ConvNeXt& variant, const Scope& root, int classes) {
  const Scope net =
      root.with_style({.conv = {normal(0.02)}, .linear = {normal(0.02)}, .eps = 1e-6});
  const auto patches = [](int in_channels, int out_channels, int side) {
    return Conv{in_channels, out_channels, side, side, 1, /*padding=*/0}.biased();
  };
  const Scope features = net / "features";
  const int blocks = std::reduce(variant.depths.begin(), variant.depths.end());
  int width = variant.width;
  Layers layers{conv(features / 0 / 0, patches(3, width, 4)),
                at_each_pixel(layer_norm(features / 0 / 1, width))};
  int block = 0;
  for (int stage = 0; stage < 4; ++stage) {
    net.begin_layer();  // A downsampling belongs to the block that follows it.
    if (stage > 0) {
      layers.push_back(at_each_pixel(layer_norm(features / (2 * stage) / 0, width)));
      layers.push_back(conv(features / (2 * stage) / 1, patches(width, 2 * width, 2)));
      width *= 2;
    }
    for (int i = 0; i < variant.depths[stage]; ++i, ++block) {
      if (i > 0) net.begin_layer();
      layers.push_back(
          convnext_block(features / (2 * stage + 1) / i, width,
                         net.drop_path(variant.stochastic_depth_prob) * block / (blocks - 1)));
    }
  }
  net.begin_layer();
  return sequential({sequential(layers), spatial_mean, layer_norm(net / "classifier" / 0, width),
                     linear(net / "classifier" / 2, width, classes)});
}

}  // namespace

void add_convnexts(ModelRegistry& registry) {
  registry.add(kConvNeXts, "classifier.2", convnext, SizeRule::at_least(32));
}

}  // namespace tarmill::trainer::models
