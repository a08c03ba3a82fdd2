#include "trainer/models/families/family.h"

namespace tarmill::trainer::models {
namespace {

struct MobileNetV3Block {
  int kernel_size;
  int expanded;
  int out_channels;
  int stride;
  bool use_se;
};

constexpr auto kMobileLarge = std::to_array<MobileNetV3Block>({
    {3, 16, 16, 1, false},
    {3, 64, 24, 2, false},
    {3, 72, 24, 1, false},
    {5, 72, 40, 2, true},
    {5, 120, 40, 1, true},
    {5, 120, 40, 1, true},
    {3, 240, 80, 2, false},
    {3, 200, 80, 1, false},
    {3, 184, 80, 1, false},
    {3, 184, 80, 1, false},
    {3, 480, 112, 1, true},
    {3, 672, 112, 1, true},
    {5, 672, 160, 2, true},
    {5, 960, 160, 1, true},
    {5, 960, 160, 1, true},
});
constexpr auto kMobileSmall = std::to_array<MobileNetV3Block>({
    {3, 16, 16, 2, true},
    {3, 72, 24, 2, false},
    {3, 88, 24, 1, false},
    {5, 96, 40, 2, true},
    {5, 240, 40, 1, true},
    {5, 240, 40, 1, true},
    {5, 120, 48, 1, true},
    {5, 144, 48, 1, true},
    {5, 288, 96, 2, true},
    {5, 576, 96, 1, true},
    {5, 576, 96, 1, true},
});

struct MobileNetV3 {
  std::string_view name;
  std::span<const MobileNetV3Block> blocks;
  int relu_blocks;  // How many leading blocks use ReLU. The rest use hard swish.
  int hidden;       // The classifier's width.
};

constexpr auto kMobileNetsV3 = std::to_array<MobileNetV3>({
    {"mobilenet_v3_small", kMobileSmall, 3, 1024},
    {"mobilenet_v3_large", kMobileLarge, 6, 1280},
});

Layer mobilenet_v3_block(const Scope& scope, int in_channels, MobileNetV3Block shape,
                         const Layer& activation, double drop_path) {
  scope.begin_layer();
  const auto [kernel_size, expanded, out_channels, stride, use_se] = shape;
  Layers layers;
  const auto next = [&] { return scope / static_cast<int>(layers.size()); };
  if (expanded != in_channels) {
    layers.push_back(conv_norm(next(), {in_channels, expanded}, activation));
  }
  layers.push_back(conv_norm(next(), Conv::depthwise(expanded, kernel_size, stride), activation));
  if (use_se) {
    layers.push_back(
        squeeze_excitation(next(), expanded, make_divisible(expanded / 4.0), relu, hardsigmoid));
  }
  layers.push_back(conv_norm(next(), {expanded, out_channels}));
  return stride == 1 && in_channels == out_channels ? residual(scope, sequential(layers), drop_path)
                                                    : sequential(layers);
}

Layer mobilenet_v3(const MobileNetV3& variant, const Scope& root, int classes) {
  const Scope net = root.with_style(
      {.conv = {kaiming_normal_fan_out}, .linear = {normal(0.01)}, .eps = 1e-3, .momentum = 0.01});
  const Scope features = net / "features";
  int channels = 16;
  Layers layers{conv_norm(features / 0, {3, channels, 3, 2}, hardswish)};
  // timm counts the last convolution as a block.
  const auto blocks = static_cast<int>(variant.blocks.size()) + 1;
  int index = 1;
  for (const MobileNetV3Block& block : variant.blocks) {
    layers.push_back(mobilenet_v3_block(features / index / "block", channels, block,
                                        index <= variant.relu_blocks ? relu : hardswish,
                                        net.drop_path() * (index - 1) / blocks));
    channels = block.out_channels;
    ++index;
  }
  net.begin_layer();
  layers.push_back(conv_norm(features / index, {channels, 6 * channels}, hardswish));
  net.begin_layer();
  const Scope classifier = net / "classifier";
  return sequential(
      {sequential(layers), spatial_mean, linear(classifier / 0, 6 * channels, variant.hidden),
       hardswish, dropout(classifier / 2, 0.2), linear(classifier / 3, variant.hidden, classes)});
}

}  // namespace

void add_mobilenets_v3(ModelRegistry& registry) {
  registry.add(kMobileNetsV3, "classifier.3", mobilenet_v3);
}

}  // namespace tarmill::trainer::models
