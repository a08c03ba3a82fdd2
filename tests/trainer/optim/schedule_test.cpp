#include "trainer/optim/schedule.h"

#include "common/recipe/yaml.h"
#include "tests/support/support.h"

namespace tarmill {
namespace {

Schedule schedule_of(const char* yaml) {
  Value section = parse_yaml(yaml);
  return Schedule(Setting(section, "schedule"));
}

}  // namespace

TEST(Schedule, ARateHoldsFromItsPointToTheNext) {
  const Schedule steps = schedule_of("points: [[0, 1], [500, 0.1], [2ep, 0.01]]");
  EXPECT_EQ(steps.rate(499, 1000, 8), 1);
  EXPECT_EQ(steps.rate(500, 1000, 8), 0.1);
  EXPECT_EQ(steps.rate(1999, 1000, 8), 0.1);
  EXPECT_EQ(steps.rate(2000, 1000, 8), 0.01);
  EXPECT_THROW(schedule_of("points: [[5, 1]]"), UsageError);
  EXPECT_THROW(schedule_of("points: [[0, 1], [9, 1], [8, 1]]"), UsageError);
}

TEST(Schedule, ScalesWithTheBatchOnlyIfAsked) {
  EXPECT_EQ(schedule_of("{reference_batch: 8}").rate(0, 1, 32), 1);
  EXPECT_EQ(schedule_of("{reference_batch: 8, scale: linear}").rate(0, 1, 32), 4);
  EXPECT_EQ(schedule_of("{reference_batch: 8, scale: sqrt}").rate(0, 1, 32), 2);
}

}  // namespace tarmill
