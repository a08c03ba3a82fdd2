#include <torch/nn/modules/linear.h>

#include "trainer/models/layers.h"
#include "trainer/models/model.h"

namespace tarmill {
namespace {

/// Three strided convolutions over a picture averaged down to about 32 pixels. It learns simple
/// things in seconds on one core, at any input size: for the demo, tests and loader benchmarks.
class TinyNet final : public Model {
 public:
  explicit TinyNet(int classes) {
    int channels = 3;
    for (const int width : {16, 32, 64}) {
      layers_.emplace_back(*this, layers_.size() + 1, ConvShape{channels, width, 3, 2});
      channels = width;
    }
    fc_ = register_module("fc", torch::nn::Linear(channels, classes));
  }

  at::Tensor forward(at::Tensor x) override {
    const std::int64_t shrink = std::min(x.size(2), x.size(3)) / 32;
    if (shrink > 1) x = at::avg_pool2d(x, shrink);
    for (ConvNorm& layer : layers_) x = layer(x).relu_();
    return fc_(x.mean({2, 3}));
  }

 private:
  std::vector<ConvNorm> layers_;
  torch::nn::Linear fc_{nullptr};
};

}  // namespace

std::vector<ModelKind> tiny_family() {
  std::vector<ModelKind> kinds;
  kinds.push_back(
      {.name = "tiny", .make = [](int classes) { return std::make_shared<TinyNet>(classes); }});
  return kinds;
}

}  // namespace tarmill
