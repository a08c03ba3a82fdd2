#include "common/order/sample_order.h"

#include <array>
#include <map>
#include <set>

#include "tests/support/support.h"

namespace tarmill::order {
namespace {

RngKey order_key(std::uint64_t seed) { return {seed, RngPurpose::order}; }

std::vector<std::int64_t> samples_from(const SampleOrder& order, std::int64_t first,
                                       std::int64_t count) {
  std::vector<std::int64_t> samples;
  for (std::int64_t p = first; p < first + count; ++p) samples.push_back(order.sample_at(p));
  return samples;
}

}  // namespace

TEST(SampleOrder, GroupsTileTheStreamAndNameExactlyTheShardsOfTheirSamples) {
  for (int seed = 0; seed < 200; ++seed) {
    Random random = random_for(seed);
    std::vector<std::int64_t> ends{1 + random.below(5)};
    for (int more = random.below(12); more > 0; --more)
      ends.push_back(ends.back() + random.below(5));
    const SampleOrder order(ends, order_key(7), {.run = 2, .width = 3, .shards = random.below(5)});
    for (std::int64_t position = 0; position < 3 * ends.back();) {
      const ShardGroup group = order.group_at(position);
      ASSERT_EQ(group.first, position);
      std::set<std::size_t> used;
      for (; position < group.end; ++position) {
        ASSERT_EQ(order.group_at(position).end, group.end);
        used.insert(static_cast<std::size_t>(
            std::ranges::upper_bound(ends, order.sample_at(position)) - ends.begin()));
      }
      ASSERT_EQ(used, std::set(group.shards.begin(), group.shards.end())) << seed;
    }
  }
}

TEST(SampleOrder, EveryEpochIsAPermutation) {
  for (int seed = 0; seed < 400; ++seed) {
    Random random = random_for(seed);
    const std::int64_t size = 1 + random.below(seed % 2 == 0 ? 20 : 1500);
    const SampleOrder order({size}, order_key(random.below(100U)),
                            {.run = 1 + random.below(20), .width = 1 + random.below(70)});
    const std::int64_t epoch = seed % 3 == 0 ? 1'000'000'000'000 / size : random.below(3);
    const auto samples = samples_from(order, epoch * size, size);
    const std::set distinct(samples.begin(), samples.end());
    ASSERT_EQ(std::ssize(distinct), size) << seed;
    ASSERT_EQ(*distinct.begin(), 0);
    ASSERT_EQ(*distinct.rbegin(), size - 1);
  }
}

// A resumed run must keep its order in every later release.
TEST(SampleOrder, IsPinned) {
  const auto shown = [](const SampleOrder& order, std::int64_t first) {
    return testing::PrintToString(samples_from(order, first, 4));
  };
  const SampleOrder imagenet({1'281'167}, order_key(0), {.run = 16, .width = 256});
  EXPECT_EQ(shown(imagenet, 0), "{ 1213528, 1023529, 44953, 955913 }");
  EXPECT_EQ(shown(imagenet, 1'281'165), "{ 1151542, 1151543, 216642, 170258 }");
  EXPECT_EQ(shown(imagenet, 1'000'000'000'000), "{ 663038, 419166, 1261917, 458638 }");
  EXPECT_EQ(shown(SampleOrder({10}, order_key(42), {}), 0), "{ 2, 1, 8, 5 }");
}

TEST(SampleOrder, SuccessiveStepsWalkTheSameRuns) {
  const SampleOrder order({100'000}, order_key(1), {.run = 16, .width = 64});
  for (std::int64_t p = 0; p < std::int64_t{15} * 64; ++p) {
    ASSERT_EQ(order.sample_at(p + 64), (order.sample_at(p) + 1) % 100'000);
  }
}

TEST(SampleOrder, BatchesFromClassSortedShardsAreAsVariedAsUniformOnes) {
  const SampleOrder order({1'281'167}, order_key(3), {.run = 16, .width = 128});
  double labels = 0;
  for (std::int64_t step = 0; step < 500; ++step) {
    std::set<std::int64_t> seen;
    for (const auto sample : samples_from(order, step * 17 * 128, 128)) seen.insert(sample / 1282);
    labels += static_cast<double>(seen.size()) / 500;
  }
  EXPECT_NEAR(labels, 120.2, 0.6);
}

TEST(SampleOrder, ATinyDatasetIsShuffledFairly) {
  const SampleOrder order({5}, order_key(9), {});
  std::array<std::array<int, 5>, 5> follows{};
  for (std::int64_t epoch = 0; epoch < 20'000; ++epoch) {
    const auto pair = samples_from(order, epoch * 5, 2);
    ++follows.at(static_cast<std::size_t>(pair[0])).at(static_cast<std::size_t>(pair[1]));
  }
  for (std::size_t a = 0; a < 5; ++a) {
    for (std::size_t b = 0; b < 5; ++b) EXPECT_NEAR(follows[a][b], a == b ? 0 : 1000, 130);
  }
}

TEST(SampleOrder, WithGroupsOfShardsEveryEpochIsAPermutationThatFinishesEachGroup) {
  Random random = random_for(0);
  for (int round = 0; round < 300; ++round) {
    std::vector<std::int64_t> ends{1 + random.below(30)};
    while (random.below(10) > 0) ends.push_back(ends.back() + random.below(3L) * random.below(20L));
    const Shuffle shuffle{
        .run = 1 + random.below(5), .width = 1 + random.below(9), .shards = 1 + random.below(5)};
    const SampleOrder order(ends, order_key(static_cast<std::uint64_t>(round)), shuffle);
    const std::int64_t start = ends.back() * random.below(1'000'000);
    std::set<std::int64_t> seen;
    std::map<std::int64_t, std::int64_t> left;  // Unread samples, keyed by each open shard's end.
    for (std::int64_t offset = 0; offset < ends.back(); ++offset) {
      const std::int64_t sample = order.sample_at(start + offset);
      ASSERT_TRUE(sample >= 0 && sample < ends.back() && seen.insert(sample).second);
      const auto end = std::ranges::upper_bound(ends, sample);
      left.try_emplace(*end, *end - (end == ends.begin() ? 0 : end[-1]));
      ASSERT_LE(left.size(), shuffle.shards);
      if (--left[*end] == 0) left.erase(*end);
    }
  }
}

TEST(SampleOrder, WithGroupsOfShardsNeverChanges) {
  const SampleOrder order({3, 4, 8, 10, 12}, order_key(7), {.run = 2, .width = 2, .shards = 2});
  std::vector<std::int64_t> samples;
  for (int position = 12; position < 24; ++position) samples.push_back(order.sample_at(position));
  EXPECT_THAT(samples, ElementsAre(10, 11, 3, 9, 2, 0, 8, 1, 5, 7, 6, 4));
}

}  // namespace tarmill::order
