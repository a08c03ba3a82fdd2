#include "common/order/interleaving.h"

#include <cmath>
#include <numeric>

#include "tests/support/support.h"

namespace tarmill::order {
namespace {

// Weights over six orders of magnitude, of which some are 0.
std::vector<std::uint64_t> random_weights(Random& random, int most_streams) {
  std::vector<double> weights{1};
  for (int more = random.below(most_streams); more > 0; --more)
    weights.push_back(random.below(8) == 0 ? 0 : std::pow(10, -3 + 0.01 * random.below(600)));
  random.shuffle(weights);
  return whole_weights(weights);
}

// The furthest that any stream is from its share, over all stretches of the positions from `first`
// on.
double worst_error(const Interleaving& mix, std::span<const std::uint64_t> weights,
                   std::int64_t first) {
  const double total = std::accumulate(weights.begin(), weights.end(), 0.0);
  std::vector<double> excess(weights.size());
  std::vector<double> lowest = excess;
  std::vector<double> highest = excess;
  double worst = 0;
  for (std::int64_t position = first; position < first + 1000; ++position) {
    ++excess[mix.at(position).stream];
    for (std::size_t i = 0; i < weights.size(); ++i) {
      excess[i] -= static_cast<double>(weights[i]) / total;
      lowest[i] = std::min(lowest[i], excess[i]);
      highest[i] = std::max(highest[i], excess[i]);
      worst = std::max(worst, highest[i] - lowest[i]);
    }
  }
  return worst;
}

}  // namespace

TEST(Interleaving, NumbersTheDrawsOfEachStreamAsCountingThemWould) {
  for (int seed = 0; seed < 200; ++seed) {
    Random random = random_for(seed);
    const auto weights = random_weights(random, 12);
    const Interleaving mix(
        weights, seed % 2 == 0 ? std::nullopt : std::optional(RngKey(seed, RngPurpose::order)));
    std::vector<std::int64_t> counts(weights.size());
    for (std::int64_t position = 0; position < 300; ++position) {
      for (std::size_t i = 0; i < counts.size(); ++i)
        ASSERT_EQ(mix.draws_before(i, position), counts[i]) << "seed " << seed;
      const auto [stream, number] = mix.at(position);
      ASSERT_GT(weights[stream], 0);
      ASSERT_EQ(number, counts[stream]++) << "seed " << seed;
    }
  }
}

TEST(Interleaving, AnyStretchAtAnyPositionHoldsEachStreamWithinAFewDrawsOfItsShare) {
  for (int seed = 0; seed < 100; ++seed) {
    Random random = random_for(seed);
    const auto weights = random_weights(random, seed % 4 == 0 ? 100 : 8);
    for (const std::int64_t first :
         {std::int64_t{0}, std::int64_t{1'000'000'000'000}, std::int64_t{1} << 60}) {
      ASSERT_LT(worst_error(Interleaving(weights), weights, first), 4) << "seed " << seed;
      ASSERT_LT(worst_error(Interleaving(weights, RngKey(1, RngPurpose::order)), weights, first), 5)
          << "seed " << seed;
    }
  }
}

TEST(Interleaving, WholeWeightsKeepTheirProportionsExactly) {
  EXPECT_THAT(whole_weights(std::vector{3.0, 1.0, 0.0}), ElementsAre(3, 1, 0));
  EXPECT_THAT(whole_weights(std::vector{0.75, 0.25}), ElementsAre(3, 1));
  EXPECT_THAT(whole_weights(std::vector{1'281'167.0, 12e9}),
              ElementsAre(1'281'167, 12'000'000'000));
  EXPECT_THAT(whole_weights(std::vector{1e308, 1e308}), ElementsAre(1, 1));
  EXPECT_EQ(whole_weights(std::vector{1e-30, 1.0}).front(), 1);
}

}  // namespace tarmill::order
