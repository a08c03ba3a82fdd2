#pragma once

#include <fmt/format.h>

#include <array>

#include "trainer/models/layers.h"

namespace tarmill::trainer::models {

/// The image sizes that a model accepts.
struct SizeRule {
  std::function<bool(image::Size)> accepts;
  std::string description;

  [[nodiscard]] static SizeRule at_least(int side) {
    return {[side](image::Size size) { return std::min(size.height, size.width) >= side; },
            fmt::format("at least {0}x{0}", side)};
  }
};

struct ModelRegistry {
  std::vector<ModelKind> kinds;

  void add(std::string_view name, std::string_view head, const ModelBuilder& builder,
           const SizeRule& sizes = SizeRule::at_least(1));

  /// Adds a model for each row of `table`, which must outlive the registered models.
  template <class Variant, std::size_t kCount>
  void add(const std::array<Variant, kCount>& table, std::string_view head,
           Layer (*build)(const Variant&, const Scope& root, int classes),
           const SizeRule& sizes = SizeRule::at_least(1)) {
    for (const Variant& row : table) {
      add(row.name, head, std::bind_front(build, std::cref(row)), sizes);
    }
  }
};

// Each family's function is listed in registry.cpp.
void add_airbench(ModelRegistry& registry);
void add_alexnet(ModelRegistry& registry);
void add_convnexts(ModelRegistry& registry);
void add_densenets(ModelRegistry& registry);
void add_efficientnets(ModelRegistry& registry);
void add_mnasnets(ModelRegistry& registry);
void add_mobilenets_v2(ModelRegistry& registry);
void add_mobilenets_v3(ModelRegistry& registry);
void add_mobilevit(ModelRegistry& registry);
void add_regnets(ModelRegistry& registry);
void add_resnets(ModelRegistry& registry);
void add_shufflenets(ModelRegistry& registry);
void add_squeezenets(ModelRegistry& registry);
void add_tiny(ModelRegistry& registry);
void add_vggs(ModelRegistry& registry);
void add_vits(ModelRegistry& registry);

}  // namespace tarmill::trainer::models
