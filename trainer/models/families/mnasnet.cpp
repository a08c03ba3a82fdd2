#include "trainer/models/families/family.h"

namespace tarmill::trainer::models {
namespace {

struct MnasStage {
  int expand_ratio;
  int kernel_size;
  int stride;  // The stride of the stage's first block.
  int width;
  int depth;
};

constexpr auto kMnasStages = std::to_array<MnasStage>({
    {3, 3, 2, 24, 3},
    {3, 5, 2, 40, 3},
    {6, 5, 2, 80, 3},
    {6, 3, 1, 96, 2},
    {6, 5, 2, 192, 4},
    {6, 3, 1, 320, 1},
});

struct MnasNet {
  std::string_view name;
  double width_mult;
};

constexpr auto kMnasNets = std::to_array<MnasNet>({
    {"mnasnet0_5", 0.5},
    {"mnasnet0_75", 0.75},
    {"mnasnet1_0", 1.0},
    {"mnasnet1_3", 1.3},
});

void unit_gain_uniform_fan_out(const at::Tensor& tensor, Fans fans) {
  uniform_within(tensor, std::sqrt(3 / fans.out));
}

Layer mnasnet(const MnasNet& variant, const Scope& root, int classes) {
  const Scope net = root.with_style({.conv = {kaiming_normal_fan_out},
                                     .linear = {unit_gain_uniform_fan_out},
                                     .momentum = 0.0003});
  const Scope trunk = net / "layers";
  const int stem = make_divisible(32 * variant.width_mult);
  int channels = make_divisible(16 * variant.width_mult);
  Layers layers{conv_norm(trunk, {3, stem, 3, 2}, relu)};
  net.begin_layer();
  layers.push_back(conv_norm(trunk, Conv::depthwise(stem, 3, 1), relu, 3));
  layers.push_back(conv_norm(trunk, {stem, channels}, {}, 6));
  // timm counts the separable convolution above as the first of the blocks.
  constexpr int kBlocks = 17;
  int block = 1;
  int index = 8;
  for (const MnasStage& stage : kMnasStages) {
    const int width = make_divisible(stage.width * variant.width_mult);
    for (int i = 0; i < stage.depth; ++i, ++block, channels = width) {
      net.begin_layer();
      layers.push_back(
          inverted_residual(trunk / index / i / "layers",
                            {channels, width, i == 0 ? stage.stride : 1, stage.expand_ratio,
                             stage.kernel_size, net.drop_path() * block / kBlocks},
                            relu));
    }
    ++index;
  }
  layers.push_back(conv_norm(trunk, {channels, 1280}, relu, index));
  net.begin_layer();
  return sequential({sequential(layers), spatial_mean, dropout(net / "classifier" / 0, 0.2),
                     linear(net / "classifier" / 1, 1280, classes)});
}

}  // namespace

void add_mnasnets(ModelRegistry& registry) { registry.add(kMnasNets, "classifier.1", mnasnet); }

}  // namespace tarmill::trainer::models
