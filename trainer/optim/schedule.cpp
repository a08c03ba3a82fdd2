#include "trainer/optim/schedule.h"

#include <array>
#include <cmath>

#include "common/stream/job.h"

namespace tarmill {
namespace {

struct ScheduleKind {
  std::string_view name;
  RateCurve (*read)(const Setting& section);
};

constexpr auto kScheduleKinds = std::to_array<ScheduleKind>({
    {"steps", read_steps},
});

constexpr std::array<std::string_view, 3> kScales{"none", "linear", "sqrt"};

}  // namespace

Schedule::Schedule(const Setting& section)
    : curve_(section.key("name", "steps")
                 .row_of(kScheduleKinds,
                         {"cosine", "lars-warm", "linear", "multistep", "none", "tvlars"})
                 .read(section)),
      scale_(static_cast<Scale>(section.key("scale").choice(kScales))),
      reference_batch_(section.key("reference_batch").integer_or_auto(1, kMaxGlobalBatch)) {}

double Schedule::rate(std::int64_t samples, std::int64_t epoch, int batch) const {
  const double ratio = static_cast<double>(batch) / reference_batch_.value_or(batch);
  const double unscaled = curve_(samples, epoch);
  if (scale_ == Scale::none) return unscaled;
  return unscaled * (scale_ == Scale::linear ? ratio : std::sqrt(ratio));
}

}  // namespace tarmill
