#include "trainer/objectives/registry.h"

#include <array>

#include "common/augment/size_schedule.h"
#include "trainer/objectives/objective.h"

namespace tarmill::trainer::objectives {
namespace {

struct ObjectiveKind {
  std::string_view name;
  ObjectiveConfig (*read)(const recipe::Setting& section);
};

constexpr auto kObjectiveKinds = std::to_array<ObjectiveKind>({
    {"erm", read_erm},
    {"bce", read_bce},
    {"kd", read_kd},
    {"dr", read_dr},
});

}  // namespace

std::optional<image::Size> read_input_size(const recipe::Setting& setting) {
  if (setting.is_null()) return std::nullopt;
  const augment::SizeSchedule sizes(setting);
  if (sizes.points().size() > 1) setting.expected("one size");
  return sizes.points().front().size;
}

ObjectiveConfig read_objective(const recipe::Setting& section) {
  return section.key("name", "erm").row_of(kObjectiveKinds).read(section);
}

}  // namespace tarmill::trainer::objectives
