#include <torch/nn/modules/linear.h>

#include <array>
#include <optional>

#include "trainer/models/layers.h"
#include "trainer/models/model.h"

namespace tarmill {
namespace {

enum class Stem : std::uint8_t { imagenet, cifar };
enum class Branch : std::uint8_t { basic, bottleneck };

struct ResNetVariant {
  std::string_view name;
  Stem stem;
  Branch branch;
  std::array<int, 4> depths;  // Blocks in each stage.

  [[nodiscard]] int width() const { return stem == Stem::imagenet ? 64 : 16; }
};

constexpr auto kResNets = std::to_array<ResNetVariant>({
    {"resnet18", Stem::imagenet, Branch::basic, {2, 2, 2, 2}},
    {"resnet34", Stem::imagenet, Branch::basic, {3, 4, 6, 3}},
    {"resnet50", Stem::imagenet, Branch::bottleneck, {3, 4, 6, 3}},
    {"resnet20", Stem::cifar, Branch::basic, {3, 3, 3}},
    {"resnet32", Stem::cifar, Branch::basic, {5, 5, 5}},
    {"resnet44", Stem::cifar, Branch::basic, {7, 7, 7}},
    {"resnet56", Stem::cifar, Branch::basic, {9, 9, 9}},
});

std::vector<ConvShape> branch_shapes(Branch branch, int inputs, int width, int stride) {
  if (branch == Branch::basic) return {{inputs, width, 3, stride}, {width, width, 3}};
  return {{inputs, width, 1}, {width, width, 3, stride}, {width, 4 * width, 1}};
}

class ResidualBlock {
 public:
  ResidualBlock(torch::nn::Module& scope, const std::vector<ConvShape>& shapes, int stride) {
    for (const ConvShape& shape : shapes) branch_.emplace_back(scope, branch_.size() + 1, shape);
    const int inputs = shapes.front().inputs;
    const int outputs = shapes.back().outputs;
    if (stride != 1 || inputs != outputs) {
      shortcut_.emplace(add_scope(scope, "downsample"), "0", "1",
                        ConvShape{inputs, outputs, 1, stride});
    }
  }

  at::Tensor operator()(const at::Tensor& x) {
    at::Tensor y = branch_.front()(x);
    for (std::size_t i = 1; i < branch_.size(); ++i) y = branch_[i](y.relu_());
    return y.add_(shortcut_ ? (*shortcut_)(x) : x).relu_();
  }

 private:
  std::vector<ConvNorm> branch_;
  std::optional<ConvNorm> shortcut_;
};

class ResNet final : public Model {
 public:
  ResNet(const ResNetVariant& variant, int classes)
      : pools_(variant.stem == Stem::imagenet),
        stem_(*this, 1, {3, variant.width(), pools_ ? 7 : 3, pools_ ? 2 : 1}) {
    int channels = variant.width();
    int width = variant.width();
    for (std::size_t stage = 0; stage < 4 && variant.depths[stage] > 0; ++stage, width *= 2) {
      torch::nn::Module& layer = add_scope(*this, "layer" + std::to_string(stage + 1));
      for (int i = 0; i < variant.depths[stage]; ++i) {
        const int stride = stage > 0 && i == 0 ? 2 : 1;
        const auto shapes = branch_shapes(variant.branch, channels, width, stride);
        blocks_.emplace_back(add_scope(layer, std::to_string(i)), shapes, stride);
        channels = shapes.back().outputs;
      }
    }
    fc_ = register_module("fc", torch::nn::Linear(channels, classes));
  }

  at::Tensor forward(at::Tensor x) override {
    x = stem_(x).relu_();
    if (pools_) x = at::max_pool2d(x, 3, 2, 1);
    for (ResidualBlock& block : blocks_) x = block(x);
    return fc_(x.mean({2, 3}));
  }

 private:
  bool pools_;
  ConvNorm stem_;
  std::vector<ResidualBlock> blocks_;
  torch::nn::Linear fc_{nullptr};
};

}  // namespace

std::vector<ModelKind> resnet_family() {
  std::vector<ModelKind> kinds;
  kinds.reserve(kResNets.size());
  for (const ResNetVariant& variant : kResNets) {
    kinds.push_back({.name = variant.name, .make = [&variant](int classes) {
                       return std::make_shared<ResNet>(variant, classes);
                     }});
  }
  return kinds;
}

}  // namespace tarmill
