#include "trainer/objectives/registry.h"

#include <array>

#include "trainer/objectives/objective.h"

namespace tarmill {
namespace {

struct ObjectiveKind {
  std::string_view name;
  ObjectiveFactory (*read)(const Setting& section);
};

constexpr auto kObjectiveKinds = std::to_array<ObjectiveKind>({
    {"erm", read_erm},
});

}  // namespace

ObjectiveFactory read_objective(const Setting& section) {
  return section.key("name", "erm").row_of(kObjectiveKinds, {"dr", "kd"}).read(section);
}

}  // namespace tarmill
