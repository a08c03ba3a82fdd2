#include "trainer/checkpoint/bad_samples.h"

#include <gtest/gtest.h>

#include "trainer/checkpoint/progress.h"

namespace tarmill::trainer::checkpoint {

TEST(BadSamples, AFewAreCountedExactlyAndReportedOnce) {
  BadSamples bad;
  EXPECT_TRUE(bad.add(7));
  EXPECT_TRUE(bad.add(3));
  EXPECT_FALSE(bad.add(7));
  EXPECT_EQ(bad.count(), 2);
  EXPECT_EQ(bad.kept(), (std::vector<std::int64_t>{3, 7}));
}

TEST(BadSamples, ManyAreCountedCloselyInBoundedSpace) {
  constexpr std::int64_t kBad = 200'000;
  Progress progress;
  std::size_t reported = 0;
  for (int epoch = 0; epoch < 2; ++epoch) {
    for (std::int64_t i = 0; i < kBad; ++i) reported += progress.bad.train.add(i * 1000) ? 1 : 0;
  }
  EXPECT_EQ(reported, BadSamples::kCapacity);
  EXPECT_NEAR(static_cast<double>(progress.bad.train.count()), kBad, 0.03 * kBad);
  const std::string stored = encode_progress(progress);
  EXPECT_LT(stored.size(), 12 * BadSamples::kCapacity);
  EXPECT_EQ(decode_progress(stored).bad.train.count(), progress.bad.train.count());
}

}  // namespace tarmill::trainer::checkpoint
