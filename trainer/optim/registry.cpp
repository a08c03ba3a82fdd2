#include "trainer/optim/registry.h"

#include <array>

#include "trainer/optim/optimizer.h"

namespace tarmill {
namespace {

struct OptimizerKind {
  std::string_view name;
  OptimizerFactory (*read)(const Setting& section);
};

constexpr auto kOptimizerKinds = std::to_array<OptimizerKind>({
    {"sgd", read_sgd},
});

}  // namespace

OptimizerSettings read_optimizer(const Setting& section) {
  const OptimizerKind kind = section.key("name", "sgd")
                                 .row_of(kOptimizerKinds, {"adagrad", "adam", "adamw", "lamb",
                                                           "lars", "rmsprop", "tvlars"});
  OptimizerSettings settings{.make = kind.read(section)};
  const Setting clip = section.key("clip_norm");
  if (!clip.is_null() && !clip.is("none")) settings.clip_norm = clip.number(0);
  return settings;
}

}  // namespace tarmill
