#include "trainer/models/families/family.h"

namespace tarmill::trainer::models {
namespace {

/// A RegNet's block widths grow linearly, and each is rounded to `first_width` times a power of
/// `ratio`. Blocks of equal width form a stage.
struct RegNet {
  std::string_view name;
  int depth;
  int first_width;
  double slope;
  double ratio;
  int group_width;

  [[nodiscard]] bool use_se() const { return name.starts_with("regnet_y"); }

  [[nodiscard]] int width_of(int block) const {
    const double steps = std::round(std::log(1 + slope * block / first_width) / std::log(ratio));
    return 8 * static_cast<int>(std::nearbyint(first_width * std::pow(ratio, steps) / 8));
  }
};

constexpr auto kRegNets = std::to_array<RegNet>({
    {"regnet_x_400mf", 22, 24, 24.48, 2.54, 16},
    {"regnet_x_800mf", 16, 56, 35.73, 2.28, 16},
    {"regnet_x_1_6gf", 18, 80, 34.01, 2.25, 24},
    {"regnet_x_3_2gf", 25, 88, 26.31, 2.25, 48},
    {"regnet_x_8gf", 23, 80, 49.56, 2.88, 120},
    {"regnet_x_16gf", 22, 216, 55.59, 2.1, 128},
    {"regnet_x_32gf", 23, 320, 69.86, 2.0, 168},
    {"regnet_y_400mf", 16, 48, 27.89, 2.09, 8},
    {"regnet_y_800mf", 14, 56, 38.84, 2.4, 16},
    {"regnet_y_1_6gf", 27, 48, 20.71, 2.65, 24},
    {"regnet_y_3_2gf", 21, 80, 42.63, 2.66, 24},
    {"regnet_y_8gf", 17, 192, 76.82, 2.19, 56},
    {"regnet_y_16gf", 18, 200, 106.23, 2.48, 112},
    {"regnet_y_32gf", 20, 232, 115.89, 2.53, 232},
    {"regnet_y_128gf", 27, 456, 160.83, 2.52, 264},
});

/// `middle` is the block's grouped convolution.
Layer regnet_block(const Scope& scope, int in_channels, const Conv& middle, bool use_se,
                   double drop_path) {
  scope.begin_layer();
  const int width = middle.out_channels;
  const Layer shortcut = middle.stride == 1
                             ? Layer(std::identity())
                             : conv_norm(scope / "proj", {in_channels, width, 1, middle.stride});
  const Scope inner = scope / "f";
  const Layer branch = sequential(
      {conv_norm(inner / "a", {in_channels, width}, relu), conv_norm(inner / "b", middle, relu),
       use_se ? squeeze_excitation(inner / "se", width, in_channels / 4, relu, sigmoid) : Layer(),
       conv_norm(inner / "c", {width, width}), stochastic_depth(scope, drop_path)});
  return [=](const at::Tensor& x) { return branch(x).add_(shortcut(x)).relu_(); };
}

Layer regnet(const RegNet& variant, const Scope& root, int classes) {
  const Scope net =
      root.with_style({.conv = {kaiming_normal_fan_out, uniform_fan_in}, .linear = {normal(0.01)}});
  int channels = 32;
  Layers layers{conv_norm(net / "stem", {3, channels, 3, 2}, relu)};
  int stage = 0;
  int stage_start = 0;
  for (int block = 0; block < variant.depth; ++block) {
    if (block == 0 || variant.width_of(block) != variant.width_of(block - 1)) {
      ++stage;
      stage_start = block;
    }
    const int group_width = std::min(variant.group_width, variant.width_of(block));
    const int width = make_divisible(variant.width_of(block), group_width);
    const Conv middle{width, width, 3, block == stage_start ? 2 : 1, width / group_width};
    const Scope scope = net / "trunk_output" / fmt::format("block{}", stage) /
                        fmt::format("block{}-{}", stage, block - stage_start);
    layers.push_back(regnet_block(scope, channels, middle, variant.use_se(),
                                  net.drop_path() * block / (variant.depth - 1)));
    channels = width;
  }
  net.begin_layer();
  return sequential({sequential(layers), spatial_mean, linear(net / "fc", channels, classes)});
}

}  // namespace

void add_regnets(ModelRegistry& registry) { registry.add(kRegNets, "fc", regnet); }

}  // namespace tarmill::trainer::models
