#include <numeric>

#include "trainer/models/families/family.h"

namespace tarmill::trainer::models {
namespace {

struct ResNet {
  /// `deep` is ResNet-D: a stem of three convolutions, shortcuts that average before they skip
  /// pixels, and blocks that start as the identity.
  enum Form : std::uint8_t { imagenet, cifar, deep };
  enum Block : std::uint8_t { basic, bottleneck };

  std::string_view name;
  Form form;
  Block block;
  std::array<int, 4> depths;  // Blocks in each stage.
  int groups = 1;
  int group_width = 64;  // The channels in each group of the first stage's bottlenecks.
};

constexpr auto kResNets = std::to_array<ResNet>({
    {"resnet18", ResNet::imagenet, ResNet::basic, {2, 2, 2, 2}},
    {"resnet34", ResNet::imagenet, ResNet::basic, {3, 4, 6, 3}},
    {"resnet50", ResNet::imagenet, ResNet::bottleneck, {3, 4, 6, 3}},
    {"resnet101", ResNet::imagenet, ResNet::bottleneck, {3, 4, 23, 3}},
    {"resnet152", ResNet::imagenet, ResNet::bottleneck, {3, 8, 36, 3}},
    {"resnet50d", ResNet::deep, ResNet::bottleneck, {3, 4, 6, 3}},
    {"resnet20", ResNet::cifar, ResNet::basic, {3, 3, 3}},
    {"resnet32", ResNet::cifar, ResNet::basic, {5, 5, 5}},
    {"resnet44", ResNet::cifar, ResNet::basic, {7, 7, 7}},
    {"resnet56", ResNet::cifar, ResNet::basic, {9, 9, 9}},
    {"resnext50_32x4d", ResNet::imagenet, ResNet::bottleneck, {3, 4, 6, 3}, 32, 4},
    {"resnext101_32x8d", ResNet::imagenet, ResNet::bottleneck, {3, 4, 23, 3}, 32, 8},
    {"resnext101_64x4d", ResNet::imagenet, ResNet::bottleneck, {3, 4, 23, 3}, 64, 4},
    {"wide_resnet50_2", ResNet::imagenet, ResNet::bottleneck, {3, 4, 6, 3}, 1, 128},
    {"wide_resnet101_2", ResNet::imagenet, ResNet::bottleneck, {3, 4, 23, 3}, 1, 128},
});

Layer resnet_stem_convolutions(ResNet::Form form, const Scope& scope, int width) {
  if (form == ResNet::cifar) return conv(scope, {3, width, 3});
  if (form == ResNet::imagenet) return conv(scope, {3, width, 7, 2});
  return sequential({conv_norm(scope, {3, 32, 3, 2}, relu), conv_norm(scope, {32, 32, 3}, relu, 3),
                     conv(scope / 6, {32, width, 3})});
}

std::vector<Conv> resnet_branch(const ResNet& variant, int in_channels, int width, int stride) {
  if (variant.block == ResNet::basic) return {{in_channels, width, 3, stride}, {width, width, 3}};
  const int inner = width / 64 * variant.group_width * variant.groups;
  return {{in_channels, inner}, {inner, inner, 3, stride, variant.groups}, {inner, 4 * width}};
}

at::Tensor avg_pool_2x2(const at::Tensor& x) {
  return at::avg_pool2d(x, 2, 2, 0, /*ceil_mode=*/true, /*count_include_pad=*/false);
}

Layer resnet_shortcut(ResNet::Form form, const Scope& scope, int in_channels, int out_channels,
                      int stride) {
  if (stride == 1 && in_channels == out_channels) return std::identity();
  if (form != ResNet::deep) return conv_norm(scope, {in_channels, out_channels, 1, stride});
  return sequential(
      {stride > 1 ? avg_pool_2x2 : Layer(), conv_norm(scope, {in_channels, out_channels}, {}, 1)});
}

Layer resnet_block(ResNet::Form form, const Scope& scope, const std::vector<Conv>& shapes,
                   int stride, double drop_path) {
  const bool starts_as_identity = scope.zero_init_residual() || form == ResNet::deep;
  scope.begin_layer();
  Layers layers;
  for (std::size_t i = 1; i <= shapes.size(); ++i) {
    const bool last = i == shapes.size();
    const double scale = last && starts_as_identity ? 0 : 1;
    layers.push_back(conv(scope / fmt::format("conv{}", i), shapes[i - 1]));
    layers.push_back(batch_norm(scope / fmt::format("bn{}", i), shapes[i - 1].out_channels, scale));
    layers.push_back(last ? stochastic_depth(scope, drop_path) : relu);
  }
  const Layer shortcut = resnet_shortcut(form, scope / "downsample", shapes.front().in_channels,
                                         shapes.back().out_channels, stride);
  return [branch = sequential(layers), shortcut](const at::Tensor& x) {
    return branch(x).add_(shortcut(x)).relu_();
  };
}

Layer resnet(const ResNet& variant, const Scope& root, int classes) {
  const Scope net = root.with_style({.conv = {kaiming_normal_redrawn}});
  const int first_width = variant.form == ResNet::cifar ? 16 : 64;
  Layers layers{resnet_stem_convolutions(variant.form, net / "conv1", first_width),
                batch_norm(net / "bn1", first_width), relu};
  if (variant.form != ResNet::cifar) layers.push_back(max_pool(3, 2, 1));
  const int blocks = std::reduce(variant.depths.begin(), variant.depths.end());
  int block = 0;
  int channels = first_width;
  for (int stage = 0; stage < 4; ++stage) {
    for (int i = 0; i < variant.depths[stage]; ++i, ++block) {
      const int stride = stage > 0 && i == 0 ? 2 : 1;
      const auto shapes = resnet_branch(variant, channels, first_width << stage, stride);
      layers.push_back(resnet_block(variant.form, net / fmt::format("layer{}", stage + 1) / i,
                                    shapes, stride, net.drop_path() * block / (blocks - 1)));
      channels = shapes.back().out_channels;
    }
  }
  net.begin_layer();
  return sequential({sequential(layers), spatial_mean, linear(net / "fc", channels, classes)});
}

}  // namespace

void add_resnets(ModelRegistry& registry) { registry.add(kResNets, "fc", resnet); }

}  // namespace tarmill::trainer::models
