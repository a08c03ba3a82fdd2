#include "trainer/loop/average_precision.h"

#include "tests/trainer/loop/test_run.h"

namespace tarmill::trainer::loop {
namespace {

constexpr int kPrecisionClasses = 5;

struct ScoredSample {
  std::array<float, kPrecisionClasses> scores{};
  std::array<float, kPrecisionClasses> is_positive{};
};

// Scores take few values, so that many are tied. Class 0 has no positive, and the last no negative.
std::vector<ScoredSample> tied_samples(int seed) {
  Random random = random_for(seed);
  std::vector<ScoredSample> samples(random.below(60U));
  for (ScoredSample& sample : samples) {
    for (int label = 0; label < kPrecisionClasses; ++label) {
      sample.scores.at(label) = static_cast<float>(random.below(8));
      sample.is_positive.at(label) = random.below(kPrecisionClasses - 1) < label ? 1 : 0;
    }
  }
  return samples;
}

double naive_average_precision(const std::vector<ScoredSample>& samples, int label) {
  double sum = 0;
  double positives = 0;
  for (const ScoredSample& positive : samples) {
    if (positive.is_positive.at(label) == 0) continue;
    double hits = 0;
    double retrieved = 0;
    for (const ScoredSample& other : samples) {
      if (other.scores.at(label) < positive.scores.at(label)) continue;
      hits += other.is_positive.at(label);
      ++retrieved;
    }
    sum += hits / retrieved;
    ++positives;
  }
  return sum / std::max(positives, 1.0);
}

void expect_naive_precisions(distributed::Group& group, const std::vector<ScoredSample>& samples) {
  const distributed::RankInfo& rank_info = group.rank_info();
  AveragePrecision precision(kPrecisionClasses);
  for (int i = rank_info.rank; i < std::ssize(samples); i += rank_info.world_size())
    precision.add(samples[i].scores, samples[i].is_positive);
  const std::vector<ClassPrecision> classes = precision.reduce(group);
  for (int label = 0; label < kPrecisionClasses; ++label)
    EXPECT_NEAR(classes.at(label).average, naive_average_precision(samples, label), 1e-12);
}

}  // namespace

TEST(AveragePrecision, OverThreeRanksIsThatOfAllSamplesTogether) {
  TestRun run;
  run.start({{}, {}, {}});
  for (auto& result : run.on_each_rank([](TestRank& rank) {
         rank.join();
         for (int seed = 0; seed < 30; ++seed)
           expect_naive_precisions(*rank.group, tied_samples(seed));
       })) {
    result.get();
  }
}

TEST(AveragePrecision, TheMeanLeavesOutClassesWithNoPositive) {
  EXPECT_EQ(mean_average_precision(std::array<ClassPrecision, 3>{{{2, 0.5}, {0, 0}, {1, 1}}}),
            0.75);
}

}  // namespace tarmill::trainer::loop
