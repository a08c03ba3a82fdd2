#include "trainer/models/families/family.h"

namespace tarmill::trainer::models {
namespace {

constexpr int kVitSide = 224;

struct Vit {
  std::string_view name;
  int patch;
  int depth;
  int heads;
  int width;
};

constexpr auto kVits = std::to_array<Vit>({
    {"vit_b_16", 16, 12, 12, 768},
    {"vit_b_32", 32, 12, 12, 768},
    {"vit_l_16", 16, 24, 16, 1024},
    {"vit_l_32", 32, 24, 16, 1024},
    {"vit_h_14", 14, 32, 16, 1280},
});

Layer self_attention(const Scope& scope, int width, int heads) {
  const int qkv_width = 3 * width;
  const Fans fans{.in = 1.0 * width, .out = 1.0 * qkv_width};
  const at::Tensor weight =
      scope.parameter("in_proj_weight", {qkv_width, width}, xavier_uniform, fans);
  const at::Tensor bias = scope.parameter("in_proj_bias", {qkv_width}, constant(0));
  return sequential({[=](const at::Tensor& x) { return at::linear(x, weight, bias); },
                     attention(heads),
                     linear(scope.with_init({uniform_fan_in}) / "out_proj", width, width)});
}

Layer vit_block(const Scope& scope, int width, int heads, double drop_path) {
  scope.begin_layer();
  const Scope mlp = scope.with_init({xavier_uniform, normal(1e-6)}) / "mlp";
  return sequential(
      {residual(scope,
                sequential({layer_norm(scope / "ln_1", width),
                            self_attention(scope / "self_attention", width, heads)}),
                drop_path),
       residual(scope,
                sequential({layer_norm(scope / "ln_2", width), linear(mlp / 0, width, 4 * width),
                            gelu, linear(mlp / 3, 4 * width, width)}),
                drop_path)});
}

/// Turns images into tokens: the class token, then one token for each patch.
Layer vit_tokens(const Scope& net, int width, int patch) {
  const at::Tensor class_token = net.parameter("class_token", {1, 1, width}, constant(0));
  const Layer project =
      conv(net.with_init({normal(1 / std::sqrt(3 * patch * patch))}) / "conv_proj",
           Conv{3, width, patch, patch, 1, /*padding=*/0}.biased());
  const int patches_per_side = kVitSide / patch;
  const at::Tensor positions =
      (net / "encoder")
          .parameter("pos_embedding", {1, 1 + patches_per_side * patches_per_side, width},
                     normal(0.02));
  return [=](const at::Tensor& x) {
    const at::Tensor patches = project(x).flatten(2).transpose(1, 2);
    return at::cat({class_token.expand({x.size(0), -1, -1}), patches}, 1) + positions;
  };
}

Layer vit(const Vit& variant, const Scope& root, int classes) {
  const Scope net = root.with_style({.eps = 1e-6});
  const Scope encoder = net / "encoder";
  Layers layers{vit_tokens(net, variant.width, variant.patch)};
  for (int i = 0; i < variant.depth; ++i) {
    layers.push_back(vit_block(encoder / "layers" / fmt::format("encoder_layer_{}", i),
                               variant.width, variant.heads,
                               net.drop_path() * i / (variant.depth - 1)));
  }
  layers.emplace_back([](const at::Tensor& tokens) { return tokens.select(1, 0); });
  layers.push_back(layer_norm(encoder / "ln", variant.width));
  net.begin_layer();
  return sequential({sequential(layers), linear(net.with_init({constant(0)}) / "heads" / "head",
                                                variant.width, classes)});
}

}  // namespace

void add_vits(ModelRegistry& registry) {
  const auto accepts = [](image::Size size) { return size == image::Size{kVitSide, kVitSide}; };
  registry.add(kVits, "heads.head", vit, {accepts, fmt::format("exactly {0}x{0}", kVitSide)});
}

}  // namespace tarmill::trainer::models
