#include "trainer/models/registry.h"

#include "trainer/models/families/family.h"

namespace tarmill::trainer::models {

const std::vector<ModelKind>& native_models() {
  static const std::vector<ModelKind> kinds = [] {
    ModelRegistry registry;
    for (const auto add :
         {add_airbench, add_alexnet, add_convnexts, add_densenets, add_efficientnets, add_mnasnets,
          add_mobilenets_v2, add_mobilenets_v3, add_mobilevit, add_regnets, add_resnets,
          add_shufflenets, add_squeezenets, add_tiny, add_vggs, add_vits}) {
      add(registry);
    }
    return registry.kinds;
  }();
  return kinds;
}

std::int64_t count_parameters(const ModelKind& kind, int classes) {
  std::int64_t count = 0;
  for (const at::Tensor& parameter : kind.make_on_meta(classes)->parameters()) {
    count += parameter.numel();
  }
  return count;
}

void ModelRegistry::add(std::string_view name, std::string_view head, const ModelBuilder& builder,
                        const SizeRule& sizes) {
  const auto make = [=](at::Device device, int classes, const TrainingVariant& variant) {
    return std::make_shared<NativeModel>(builder, head, classes, variant, device);
  };
  const auto size_error = [=](image::Size size) -> std::string {
    if (sizes.accepts(size)) return "";
    return fmt::format("{} cannot take images of {}x{}: it needs {}", name, size.height, size.width,
                       sizes.description);
  };
  kinds.push_back({.name = name,
                   .head = head,
                   .make = std::bind_front(make, at::kCPU),
                   .size_error = size_error,
                   .make_on_meta = [=](int classes) { return make(at::kMeta, classes, {}); }});
}

}  // namespace tarmill::trainer::models
