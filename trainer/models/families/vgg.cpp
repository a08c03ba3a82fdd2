#include "trainer/models/families/family.h"

namespace tarmill::trainer::models {
namespace {

struct Vgg {
  std::string_view name;
  std::array<int, 5> depths;  // Convolutions before each pooling.
};

constexpr auto kVggs = std::to_array<Vgg>({
    {"vgg11", {1, 1, 2, 2, 2}},
    {"vgg11_bn", {1, 1, 2, 2, 2}},
    {"vgg13", {2, 2, 2, 2, 2}},
    {"vgg13_bn", {2, 2, 2, 2, 2}},
    {"vgg16", {2, 2, 3, 3, 3}},
    {"vgg16_bn", {2, 2, 3, 3, 3}},
    {"vgg19", {2, 2, 4, 4, 4}},
    {"vgg19_bn", {2, 2, 4, 4, 4}},
});

Layer vgg(const Vgg& variant, const Scope& root, int classes) {
  const Scope net = root.with_style({.conv = {kaiming_normal_fan_out}, .linear = {normal(0.01)}});
  Layers layers;
  const auto next = [&] {
    if (!layers.empty()) net.begin_layer();
    return net / "features" / static_cast<int>(layers.size());
  };
  int channels = 3;
  for (int stage = 0; stage < 5; ++stage) {
    const int width = std::min(64 << stage, 512);
    for (int i = 0; i < variant.depths[stage]; ++i, channels = width) {
      layers.push_back(conv(next(), Conv{channels, width, 3}.biased()));
      if (variant.name.ends_with("_bn")) layers.push_back(batch_norm(next(), width));
      layers.emplace_back(relu);
    }
    layers.push_back(max_pool(2, 2));
  }
  net.begin_layer();
  const Scope classifier = net / "classifier";
  return sequential({sequential(layers), flatten_at(7),
                     linear(classifier / 0, channels * 7 * 7, 4096), relu,
                     dropout(classifier / 2, 0.5), linear(classifier / 3, 4096, 4096), relu,
                     dropout(classifier / 5, 0.5), linear(classifier / 6, 4096, classes)});
}

}  // namespace

void add_vggs(ModelRegistry& registry) {
  registry.add(kVggs, "classifier.6", vgg, SizeRule::at_least(32));
}

}  // namespace tarmill::trainer::models
