#include "trainer/optim/registry.h"

#include <fmt/format.h>

#include <array>

#include "trainer/optim/optimizer.h"

namespace tarmill::trainer::optim {
namespace {

struct OptimizerKind {
  std::string_view name;
  OptimizerFactory (*read)(const recipe::Setting& section);
  bool sets_head_apart = false;
};

constexpr auto kOptimizerKinds = std::to_array<OptimizerKind>({
    {"sgd", read_sgd},
    {"adam", read_adam},
    {"adamw", read_adam},
    {"adagrad", read_adagrad},
    {"rmsprop", read_rmsprop},
    {"lars", read_lars},
    {"tvlars", read_tvlars},
    {"lamb", read_lamb},
    {"muon", read_muon, true},
});

}  // namespace

void declare_optimizer(const recipe::Setting& section, std::string_view own_keys) {
  section.declare(fmt::format(
      "{{name: sgd, {}, weight_decay: 0, no_decay_1d: false, clip_norm: 10, layer_decay: 1}}",
      own_keys));
}

OptimizerConfig read_optimizer(const recipe::Setting& section) {
  const OptimizerKind kind = section.key("name", "sgd").row_of(kOptimizerKinds);
  OptimizerFactory make = kind.read(section);
  const recipe::Setting clip = section.key("clip_norm");
  return {.make = std::move(make),
          .weight_decay = section.key("weight_decay").number(0, 1e30),
          .decays_vectors = !section.key("no_decay_1d").boolean(),
          .clip_norm = clip.is_null() || clip.is("none") ? 0 : clip.number(0),
          .layer_decay = section.key("layer_decay").number(1e-3, 1),
          .sets_head_apart = kind.sets_head_apart};
}

}  // namespace tarmill::trainer::optim
