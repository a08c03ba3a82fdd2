#pragma once

#include <fmt/format.h>

#include <array>

#include "trainer/models/layers.h"

namespace tarmill::nets {

/// The pictures that a model takes.
struct SizeRule {
  std::function<bool(Size)> accepts;
  std::string description;

  [[nodiscard]] static SizeRule at_least(int side) {
    return {[side](Size size) { return std::min(size.height, size.width) >= side; },
            fmt::format("at least {0}x{0}", side)};
  }
};

struct Catalog {
  std::vector<ModelKind> kinds;

  void add(std::string_view name, std::string_view head, const Blueprint& blueprint,
           const SizeRule& sizes = SizeRule::at_least(1));

  /// A model for each row of a table, which must outlive the catalog.
  template <class Variant, std::size_t kCount>
  void add(const std::array<Variant, kCount>& table, std::string_view head,
           Layer (*build)(const Variant&, const Scope& root, int classes),
           const SizeRule& sizes = SizeRule::at_least(1)) {
    for (const Variant& row : table) {
      add(row.name, head, std::bind_front(build, std::cref(row)), sizes);
    }
  }
};

// Each is listed in registry.cpp.
void add_alexnet(Catalog& catalog);
void add_convnexts(Catalog& catalog);
void add_densenets(Catalog& catalog);
void add_efficientnets(Catalog& catalog);
void add_mnasnets(Catalog& catalog);
void add_mobilenets_v2(Catalog& catalog);
void add_mobilenets_v3(Catalog& catalog);
void add_mobilevit(Catalog& catalog);
void add_regnets(Catalog& catalog);
void add_resnets(Catalog& catalog);
void add_shufflenets(Catalog& catalog);
void add_squeezenets(Catalog& catalog);
void add_tiny(Catalog& catalog);
void add_vggs(Catalog& catalog);
void add_vits(Catalog& catalog);

}  // namespace tarmill::nets
