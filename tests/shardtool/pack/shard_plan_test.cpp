#include "shardtool/pack/shard_plan.h"

#include <numeric>
#include <set>

#include "common/shards/tar_reader.h"
#include "tests/support/support.h"

namespace tarmill::shardtool::pack {

TEST(ShardPlan, HoldsOutTheShareOfEachClassAndLosesNoSample) {
  for (int seed = 0; seed < 200; ++seed) {
    SCOPED_TRACE(seed);
    Random random = random_for(seed);
    sources::Source source{.classes = {"a", "b", "c", "d", "e"}};
    const int count = random.below(60);
    for (int i = 0; i < count; ++i) source.add(shards::Split::train, {.label = random.below(5U)});
    const double share = random.uniform(0, 0.99);
    hold_out(source, share, RngKey(0, RngPurpose::pack).fork(seed));

    std::vector<int> uses(static_cast<std::size_t>(count));
    std::array<shards::PerSplit<int>, 5> classes{};
    for (const shards::Split split : shards::kSplits) {
      for (const sources::SourceSample& sample : source.samples[split]) {
        ++uses.at(static_cast<std::size_t>(sample.position));
        ++classes.at(sample.label)[split];
      }
    }
    EXPECT_THAT(uses, testing::Each(1));
    for (const auto [train, val] : classes) {
      EXPECT_TRUE(train > 0 || val == 0);
      EXPECT_NEAR(val, std::min(share * (train + val), std::max(train + val - 1.0, 0.0)), 0.5);
    }
  }
}

TEST(ShardPlan, WithNoClassesHoldsOutWholeImages) {
  sources::Source source;
  for (std::uint32_t image = 0; image < 40; ++image) {
    for (std::uint32_t repeat = 0; repeat <= image % 5; ++repeat)
      source.add(shards::Split::train, {.name = std::to_string(image), .repeat = repeat});
  }
  hold_out(source, 0.25, RngKey(0, RngPurpose::pack));
  shards::PerSplit<std::set<std::string>> images;
  for (const shards::Split split : shards::kSplits) {
    for (const sources::SourceSample& sample : source.samples[split])
      images[split].insert(sample.name);
  }
  EXPECT_EQ(images.train.size(), 30);
  EXPECT_EQ(images.val.size(), 10);
  EXPECT_EQ(source.samples.train.size() + source.samples.val.size(), 120);
}

TEST(ShardPlan, TheSeedAloneDecidesWhatIsHeldOut) {
  const auto held_out = [](std::uint64_t seed) {
    sources::Source source{.classes = {"a"}};
    for (int i = 0; i < 100; ++i) source.add(shards::Split::train, {});
    hold_out(source, 0.1, RngKey(seed, RngPurpose::pack));
    std::set<std::int64_t> positions;
    for (const sources::SourceSample& sample : source.samples.val)
      positions.insert(sample.position);
    return positions;
  };
  EXPECT_EQ(held_out(1), held_out(1));
  EXPECT_NE(held_out(1), held_out(2));
}

TEST(ShardPlan, ShardsAreAsFullAsTheByteLimitAllows) {
  for (int seed = 0; seed < 200; ++seed) {
    SCOPED_TRACE(seed);
    Random random = random_for(seed);
    std::vector<std::uint64_t> sizes(random.below(40U));
    for (std::uint64_t& size : sizes) size = 512 * (1 + random.below(8UL));
    const std::uint64_t limit = 512 * random.below(30UL);
    auto next = sizes.begin();
    for (const std::int64_t length : cut_into_shards(sizes, {.bytes = limit})) {
      ASSERT_TRUE(length > 0 && length <= sizes.end() - next);
      const std::uint64_t bytes = std::accumulate(next, next + length, shards::kTarEndBytes);
      next += length;
      EXPECT_TRUE(bytes <= limit || length == 1);
      EXPECT_TRUE(next == sizes.end() || bytes + *next > limit);
    }
    EXPECT_EQ(next, sizes.end());
  }
}

TEST(ShardPlan, ASampleLimitReplacesTheByteLimit) {
  const std::vector<std::uint64_t> sizes(7, 512);
  EXPECT_THAT(cut_into_shards(sizes, {.samples = 3, .bytes = 1}), ElementsAre(3, 3, 1));
  EXPECT_THAT(cut_into_shards(sizes, {.samples = 7}), ElementsAre(7));
}

}  // namespace tarmill::shardtool::pack
