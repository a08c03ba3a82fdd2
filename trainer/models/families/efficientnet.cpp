#include "trainer/models/families/family.h"

namespace tarmill::trainer::models {
namespace {

struct EfficientStage {
  int expand_ratio;
  int kernel_size;
  int stride;  // The stride of the stage's first block.
  int width;
  int depth;
  bool fused = false;  // One full convolution replaces the expansion and the depthwise one.
};

constexpr auto kEfficientB = std::to_array<EfficientStage>({
    {1, 3, 1, 16, 1},
    {6, 3, 2, 24, 2},
    {6, 5, 2, 40, 2},
    {6, 3, 2, 80, 3},
    {6, 5, 1, 112, 3},
    {6, 5, 2, 192, 4},
    {6, 3, 1, 320, 1},
});
constexpr auto kEfficientSmall = std::to_array<EfficientStage>({
    {1, 3, 1, 24, 2, true},
    {4, 3, 2, 48, 4, true},
    {4, 3, 2, 64, 4, true},
    {4, 3, 2, 128, 6},
    {6, 3, 1, 160, 9},
    {6, 3, 2, 256, 15},
});
constexpr auto kEfficientMedium = std::to_array<EfficientStage>({
    {1, 3, 1, 24, 3, true},
    {4, 3, 2, 48, 5, true},
    {4, 3, 2, 80, 5, true},
    {4, 3, 2, 160, 7},
    {6, 3, 1, 176, 14},
    {6, 3, 2, 304, 18},
    {6, 3, 1, 512, 5},
});
constexpr auto kEfficientLarge = std::to_array<EfficientStage>({
    {1, 3, 1, 32, 4, true},
    {4, 3, 2, 64, 7, true},
    {4, 3, 2, 96, 7, true},
    {4, 3, 2, 192, 10},
    {6, 3, 1, 224, 19},
    {6, 3, 2, 384, 25},
    {6, 3, 1, 640, 7},
});

struct EfficientNet {
  std::string_view name;
  std::span<const EfficientStage> stages;
  double width_mult;
  double depth_mult;
  double dropout;
  double eps = 1e-5;
  double momentum = 0.1;

  [[nodiscard]] bool is_v2() const { return stages.front().fused; }
  [[nodiscard]] int depth_of(const EfficientStage& stage) const {
    return static_cast<int>(std::ceil(stage.depth * depth_mult));
  }
};

constexpr auto kEfficientNets = std::to_array<EfficientNet>({
    {"effb0", kEfficientB, 1.0, 1.0, 0.2},
    {"efficientnet_b0", kEfficientB, 1.0, 1.0, 0.2},
    {"efficientnet_b1", kEfficientB, 1.0, 1.1, 0.2},
    {"efficientnet_b2", kEfficientB, 1.1, 1.2, 0.3},
    {"efficientnet_b3", kEfficientB, 1.2, 1.4, 0.3},
    {"efficientnet_b4", kEfficientB, 1.4, 1.8, 0.4},
    {"efficientnet_b5", kEfficientB, 1.6, 2.2, 0.4, 1e-3, 0.01},
    {"efficientnet_b6", kEfficientB, 1.8, 2.6, 0.5, 1e-3, 0.01},
    {"efficientnet_b7", kEfficientB, 2.0, 3.1, 0.5, 1e-3, 0.01},
    {"efficientnet_v2_s", kEfficientSmall, 1.0, 1.0, 0.2, 1e-3},
    {"efficientnet_v2_m", kEfficientMedium, 1.0, 1.0, 0.3, 1e-3},
    {"efficientnet_v2_l", kEfficientLarge, 1.0, 1.0, 0.4, 1e-3},
});

Layer fused_mbconv_branch(const Scope& scope, InvertedResidual shape) {
  const auto [in_channels, out_channels, stride, expand_ratio, kernel_size, drop_path] = shape;
  if (expand_ratio == 1) {
    return conv_norm(scope / 0, {in_channels, out_channels, kernel_size, stride}, silu);
  }
  return sequential(
      {conv_norm(scope / 0, {in_channels, in_channels * expand_ratio, kernel_size, stride}, silu),
       conv_norm(scope / 1, {in_channels * expand_ratio, out_channels})});
}

Layer mbconv_branch(const Scope& scope, InvertedResidual shape) {
  const auto [in_channels, out_channels, stride, expand_ratio, kernel_size, drop_path] = shape;
  const int expanded = in_channels * expand_ratio;
  const int first = expand_ratio > 1 ? 1 : 0;
  return sequential(
      {expand_ratio > 1 ? conv_norm(scope / 0, {in_channels, expanded}, silu) : Layer(),
       conv_norm(scope / first, Conv::depthwise(expanded, kernel_size, stride), silu),
       squeeze_excitation(scope / (first + 1), expanded, in_channels / 4, silu, sigmoid),
       conv_norm(scope / (first + 2), {expanded, out_channels})});
}

void uniform_fan_out(const at::Tensor& tensor, Fans fans) {
  uniform_within(tensor, 1 / std::sqrt(fans.out));
}

Layer efficientnet(const EfficientNet& variant, const Scope& root, int classes) {
  const Scope net = root.with_style({.conv = {kaiming_normal_fan_out},
                                     .linear = {uniform_fan_out},
                                     .eps = variant.eps,
                                     .momentum = variant.momentum});
  const Scope features = net / "features";
  int blocks = 0;
  for (const EfficientStage& stage : variant.stages) blocks += variant.depth_of(stage);

  int channels =
      variant.is_v2() ? variant.stages[0].width : make_divisible(32 * variant.width_mult);
  Layers layers{conv_norm(features / 0, {3, channels, 3, 2}, silu)};
  int index = 1;
  int block = 0;
  for (const EfficientStage& stage : variant.stages) {
    const int width = make_divisible(stage.width * variant.width_mult);
    for (int i = 0; i < variant.depth_of(stage); ++i, ++block, channels = width) {
      net.begin_layer();
      const Scope scope = features / index / i;
      const int stride = i == 0 ? stage.stride : 1;
      const Layer branch = (stage.fused ? fused_mbconv_branch : mbconv_branch)(
          scope / "block", {channels, width, stride, stage.expand_ratio, stage.kernel_size});
      const bool fits = stride == 1 && channels == width;
      layers.push_back(fits ? residual(scope, branch, net.drop_path(0.2) * block / blocks)
                            : branch);
    }
    ++index;
  }
  const int last = variant.is_v2() ? 1280 : 4 * channels;
  layers.push_back(conv_norm(features / index, {channels, last}, silu));
  net.begin_layer();
  return sequential({sequential(layers), spatial_mean,
                     dropout(net / "classifier" / 0, variant.dropout),
                     linear(net / "classifier" / 1, last, classes)});
}

}  // namespace

void add_efficientnets(ModelRegistry& registry) {
  registry.add(kEfficientNets, "classifier.1", efficientnet);
}

}  // namespace tarmill::trainer::models
