#include "trainer/models/families/family.h"

namespace tarmill::trainer::models {
namespace {

struct MobileStage {
  int expand_ratio;
  int width;
  int depth;
  int stride;  // The stride of the stage's first block.
};

constexpr auto kMobileStages = std::to_array<MobileStage>({
    {1, 16, 1, 1},
    {6, 24, 2, 2},
    {6, 32, 3, 2},
    {6, 64, 4, 2},
    {6, 96, 3, 1},
    {6, 160, 3, 2},
    {6, 320, 1, 1},
});

/// `inverted_residual`, with the names that torchvision gives its parts.
Layer nested_inverted_residual(const Scope& scope, InvertedResidual shape,
                               const Layer& activation) {
  const int expanded = shape.in_channels * shape.expand_ratio;
  const int first = shape.expand_ratio > 1 ? 1 : 0;
  const Layer branch = sequential(
      {shape.expand_ratio > 1 ? conv_norm(scope / 0, {shape.in_channels, expanded}, activation)
                              : Layer(),
       conv_norm(scope / first, Conv::depthwise(expanded, shape.kernel_size, shape.stride),
                 activation),
       conv_norm(scope, {expanded, shape.out_channels}, {}, first + 1)});
  return shape.stride == 1 && shape.in_channels == shape.out_channels
             ? residual(scope, branch, shape.drop_path)
             : branch;
}

Layer mobilenet_v2_trunk(const Scope& features, decltype(inverted_residual) block) {
  constexpr int kBlocks = 17;
  int channels = 32;
  Layers layers{conv_norm(features / 0, {3, channels, 3, 2}, relu6)};
  int index = 1;
  for (const auto& [expand_ratio, width, depth, stride] : kMobileStages) {
    for (int i = 0; i < depth; ++i, ++index, channels = width) {
      features.begin_layer();
      layers.push_back(block(features / index / "conv",
                             {channels, width, i == 0 ? stride : 1, expand_ratio, 3,
                              features.drop_path() * (index - 1) / kBlocks},
                             relu6));
    }
  }
  return sequential(layers);
}

Layer mobilenet_v2(const Scope& root, int classes) {
  const Scope net = root.with_style({.conv = {kaiming_normal_fan_out}, .linear = {normal(0.01)}});
  const Layer features = sequential({mobilenet_v2_trunk(net / "features", nested_inverted_residual),
                                     conv_norm(net / "features" / 18, {320, 1280}, relu6)});
  net.begin_layer();
  return sequential({features, spatial_mean, dropout(net / "classifier" / 0, 0.2),
                     linear(net / "classifier" / 1, 1280, classes)});
}

/// The quantization study's MobileNet V2 has its own parameter names, no dropout, and a last
/// convolution in full precision.
Layer quantizable_mobilenet(const Scope& root, int classes) {
  const Scope net = root.with_style({.conv = {kaiming_normal_fan_out}, .linear = {normal(0.01)}});
  const Layer features = sequential(
      {mobilenet_v2_trunk(net / "features", inverted_residual),
       conv_norm(net / "conv", {.in_channels = 320, .out_channels = 1280, .exempt = true}, relu6)});
  net.begin_layer();
  return sequential({features, spatial_mean, linear(net / "classifier", 1280, classes)});
}

}  // namespace

void add_mobilenets_v2(ModelRegistry& registry) {
  registry.add("mobilenet", "classifier", quantizable_mobilenet);
  registry.add("mobilenet_v2", "classifier.1", mobilenet_v2);
}

}  // namespace tarmill::trainer::models
