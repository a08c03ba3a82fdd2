#include "common/order/mix_order.h"

#include <cmath>
#include <map>
#include <set>

#include "tests/support/support.h"

namespace tarmill::order {
namespace {

std::vector<MixSource> random_sources(Random& random) {
  std::vector<MixSource> sources(1 + random.below<std::size_t>(4));
  for (MixSource& source : sources) {
    source.ends = {1 + random.below(9)};
    for (int more = random.below(6); more > 0; --more)
      source.ends.push_back(source.ends.back() + random.below(9));
    source.sampling.weight = 1 + random.below(5U);
  }
  return sources;
}

// Each pass over `size` samples, except an unfinished last one, must have no repeat.
void expect_whole_passes(std::span<const std::int64_t> drawn, std::size_t size) {
  for (; drawn.size() >= size; drawn = drawn.subspan(size)) {
    const auto pass = drawn.first(size);
    ASSERT_EQ(std::set(pass.begin(), pass.end()).size(), size);
  }
}

std::vector<std::int32_t> long_tailed_labels(Random& random) {
  std::vector<std::int32_t> labels;
  for (std::int32_t label = 0; label < 6; ++label)
    labels.insert(labels.end(), 1 + random.below(std::size_t{2} << label), 3 * label);
  random.shuffle(labels);
  return labels;
}

MixSource balanced_source(std::span<const std::int32_t> labels, double balance) {
  return {.ends = {std::ssize(labels)},
          .sampling = {.classes = std::make_shared<const Classes>(labels, balance)}};
}

std::vector<std::int64_t> stream_of(const MixOrder& order, std::int64_t first, std::int64_t count) {
  std::vector<std::int64_t> samples;
  for (std::int64_t p = first; p < first + count; ++p) samples.push_back(order.sample_at(p));
  return samples;
}

}  // namespace

TEST(MixOrder, OneSourceHasTheOrderOfPlainShards) {
  const std::vector<MixSource> sources{{.ends = {30, 31, 70, 100}}};
  for (const Shuffle shuffle : {Shuffle{}, Shuffle{.run = 4, .width = 8, .shards = 2}}) {
    const MixOrder mix(sources, 5, shuffle);
    const SampleOrder plain(sources[0].ends, RngKey(5, RngPurpose::order), shuffle);
    for (std::int64_t position = 0; position < 300; ++position)
      ASSERT_EQ(mix.sample_at(position), plain.sample_at(position));
  }
}

TEST(MixOrder, EachSampleComesOnceInEachPassOfItsSourceAndWithinItsGroup) {
  for (int seed = 0; seed < 200; ++seed) {
    Random random = random_for(seed);
    const std::vector<MixSource> sources = random_sources(random);
    const MixOrder order(
        sources, 7,
        {.run = 1 + random.below(3), .width = 1 + random.below(8), .shards = random.below(3)});
    std::vector<std::size_t> source_of;
    std::vector<std::size_t> shard_of;
    for (std::size_t i = 0, shard = 0; i < sources.size(); ++i) {
      const std::size_t first = source_of.size();
      for (const std::int64_t end : sources[i].ends) shard_of.resize(first + end, shard++);
      source_of.resize(shard_of.size(), i);
    }

    std::vector<std::vector<std::int64_t>> drawn(sources.size());
    for (std::int64_t position = 0; position < 600; ++position) {
      const std::int64_t sample = order.sample_at(position);
      const std::size_t source = source_of.at(sample);
      ASSERT_EQ(order.draws_before(source, position), std::ssize(drawn[source]));
      const ShardGroup group = order.group_at(source, std::ssize(drawn[source]));
      ASSERT_THAT(group.shards, testing::Contains(shard_of[sample]));
      ASSERT_THAT(group.shards, testing::Contains(shard_of.at(order.substitute_at(position, 0))));
      ASSERT_EQ(source_of.at(order.substitute_at(position, 99)), source);
      drawn[source].push_back(sample);
    }
    for (std::size_t i = 0; i < sources.size(); ++i)
      expect_whole_passes(drawn[i], sources[i].ends.back());
  }
}

TEST(MixOrder, BalanceGivesEachClassItsShareAndEverySampleOnceBeforeAnyTwice) {
  for (int seed = 0; seed < 100; ++seed) {
    Random random = random_for(seed);
    const std::vector<std::int32_t> labels = long_tailed_labels(random);
    const double balance = 0.25 * (1 + random.below(4));
    const MixOrder order(std::vector{balanced_source(labels, balance)}, seed, {});
    constexpr std::int64_t kDraws = 1000;
    std::map<std::int32_t, std::vector<std::int64_t>> drawn;
    for (std::int64_t position = 0; position < kDraws; ++position) {
      const std::int64_t sample = order.sample_at(position);
      drawn[labels.at(sample)].push_back(sample);
      ASSERT_EQ(labels.at(order.substitute_at(position, 0)), labels[sample]);
    }

    const auto weight_of = [&](std::int32_t label) {
      return std::pow(std::ranges::count(labels, label), 1 - balance);
    };
    double total = 0;
    for (const std::int32_t label : std::set(labels.begin(), labels.end()))
      total += weight_of(label);
    ASSERT_EQ(drawn.size(), 6);
    for (const auto& [label, samples] : drawn) {
      EXPECT_NEAR(static_cast<double>(samples.size()), kDraws * weight_of(label) / total, 3)
          << "seed " << seed;
      expect_whole_passes(samples, std::ranges::count(labels, label));
    }
  }
}

TEST(MixOrder, IsPinned) {
  const std::vector<std::int32_t> labels{0, 0, 0, 0, 0, 0, 0, 2, 2, 1};
  const std::vector<MixSource> sources{{.ends = {40, 100}, .sampling = {.weight = 3}},
                                       {.ends = {20, 30, 50}, .sampling = {.weight = 2}},
                                       balanced_source(labels, 0.5)};
  const MixOrder order(sources, 42, {.run = 2, .width = 6, .shards = 2});
  EXPECT_THAT(stream_of(order, 0, 12),
              ElementsAre(124, 82, 152, 18, 140, 14, 125, 83, 159, 19, 141, 15));
  EXPECT_THAT(stream_of(order, 1'000'000'000'000, 6), ElementsAre(147, 72, 114, 76, 159, 50));
  EXPECT_THAT(stream_of(MixOrder(std::span(sources).last(1), 42, {}), 0, 12),
              ElementsAre(8, 6, 0, 9, 1, 7, 5, 9, 7, 2, 3, 9));
}

}  // namespace tarmill::order
