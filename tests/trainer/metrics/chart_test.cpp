#include "trainer/metrics/chart.h"

#include <cmath>

#include "tests/support/support.h"
#include "trainer/metrics/axis.h"

namespace tarmill::trainer::metrics {

TEST(Downsample, KeepsTheMeanAndEverySpike) {
  std::vector<Point> curve;
  for (int i = 0; i <= 10'000; ++i) curve.push_back({1.0 * i, i == 7'777 ? 101.0 : 1.0});
  const auto buckets = downsample(curve, 10'000, 100);
  ASSERT_EQ(buckets.size(), 100);
  EXPECT_EQ(buckets[77].low, 1);
  EXPECT_EQ(buckets[77].high, 101);
  EXPECT_NEAR(buckets[77].mean.value, 2, 1e-9);
  EXPECT_NEAR(buckets[77].mean.place, 7'749.5, 1e-6);
}

TEST(Axis, HasRoundTicks) {
  EXPECT_THAT(Axis::linear(3, 97).ticks(), ElementsAre(0, 20, 40, 60, 80, 100));
  EXPECT_THAT(Axis::counting(2'700).ticks(), ElementsAre(0, 500, 1000, 1500, 2000, 2500));
  EXPECT_THAT(Axis::counting(2).ticks(), ElementsAre(0, 1, 2));
  EXPECT_THAT(Axis::logarithmic(2, 700).ticks(), ElementsAre(1, 10, 100, 1000));
  EXPECT_EQ(short_number(1'500'000), "1.5M");
  EXPECT_EQ(short_number(3 * 0.1), "0.3");
}

TEST(Axis, HasAFewRisingTicksForAnyRange) {
  Random random = random_for(0);
  const auto any_size = [&] { return std::ldexp(1 + random.below(9), random.below(2000) - 1000); };
  for (int round = 0; round < 5'000; ++round) {
    const double low = any_size() * (random.below(3) - 1);
    const double high = low + any_size() * random.below(2);
    std::vector axes{Axis::linear(low, high)};
    if (low > 0 && low < high) axes.push_back(Axis::logarithmic(low, high));
    for (const Axis& axis : axes) {
      ASSERT_THAT(axis.ticks(), testing::SizeIs(AllOf(testing::Ge(2), testing::Le(9))))
          << low << " to " << high;
      ASSERT_LT(axis.ticks().front(), axis.ticks().back());
      ASSERT_LE(axis.position(low), axis.position(high));
    }
  }
}

}  // namespace tarmill::trainer::metrics
