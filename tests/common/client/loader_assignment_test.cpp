#include "common/client/loader_assignment.h"

#include <map>
#include <set>

#include "tests/support/support.h"

namespace tarmill::client {
namespace {

std::vector<bool> all_but(std::size_t loaders, const std::set<std::size_t>& rested = {}) {
  std::vector available(loaders, true);
  for (const std::size_t loader : rested) available[loader] = false;
  return available;
}

std::vector<std::size_t> first_loaders(const batch::BatchPlan& plan, std::size_t loaders, int count,
                                       const std::set<std::size_t>& rested = {}) {
  const LoaderAssignment assignment(plan, all_but(loaders, rested));
  std::vector<std::size_t> assigned(count);
  for (int i = 0; i < count; ++i) assigned[i] = assignment.assign(plan.at(i)).loader;
  return assigned;
}

batch::BatchPlan random_plan(Random& random) {
  const int micro = 1 + random.below(5);
  const int slots = 1 + random.below(6);
  return {.first = random.below(50),
          .micro = micro,
          .per_step = 1 + random.below(slots),
          .stride = std::int64_t{micro} * slots,
          .end = 600 + random.below(50)};
}

// The first loader is always available.
std::vector<bool> random_loaders(Random& random) {
  std::vector available = all_but(1 + random.below(14U));
  for (std::size_t loader = 1; loader < available.size(); ++loader)
    available[loader] = random.below(5) > 0;
  return available;
}

}  // namespace

TEST(LoaderAssignment, ASlotKeepsItsLoader) {
  const batch::BatchPlan whole{.micro = 8, .per_step = 4, .stride = 32};
  EXPECT_THAT(first_loaders(whole, 2, 8), ElementsAre(0, 1, 0, 1, 0, 1, 0, 1));
  EXPECT_THAT(first_loaders(whole, 7, 8), ElementsAre(0, 1, 2, 3, 0, 1, 2, 3));
  EXPECT_EQ(LoaderAssignment(whole, all_but(7)).assign(whole.at(0)).request.stride, 32);
}

// Without this, more loaders would do nothing for a run on one GPU.
TEST(LoaderAssignment, LoadersBeyondTheSlotsWorkAtOnce) {
  EXPECT_THAT(first_loaders({.micro = 8, .stride = 8}, 3, 6), ElementsAre(0, 1, 2, 0, 1, 2));
  EXPECT_THAT(first_loaders({.first = 8, .micro = 8, .stride = 16}, 4, 4), ElementsAre(1, 3, 1, 3));
}

TEST(LoaderAssignment, ARestedLoadersWorkGoesToThoseWithTheLeast) {
  const auto slots = [](int count) { return batch::BatchPlan{.per_step = count, .stride = count}; };
  EXPECT_THAT(first_loaders(slots(6), 3, 6, {1}), ElementsAre(0, 2, 2, 0, 0, 2));
  EXPECT_THAT(first_loaders(slots(5), 3, 5, {0}), ElementsAre(2, 1, 2, 1, 1));
  EXPECT_THAT(first_loaders(slots(2), 5, 8, {1}), ElementsAre(0, 4, 2, 3, 0, 4, 2, 3));
  EXPECT_THAT(first_loaders(slots(1), 3, 6, {1}), ElementsAre(0, 2, 2, 0, 0, 2));
}

TEST(LoaderAssignment, OnlyARestedLoadersWorkMoves) {
  for (int seed = 0; seed < 300; ++seed) {
    Random random = random_for(seed);
    const batch::BatchPlan plan = random_plan(random);
    std::vector<bool> available = random_loaders(random);
    if (available.size() == 1) continue;
    const LoaderAssignment before(plan, available);
    const std::size_t rested = 1 + random.below(available.size() - 1);
    available[rested] = false;
    const LoaderAssignment after(plan, available);
    for (int i = 0; plan.at(i).count > 0; ++i) {
      const auto [old_loader, old_request] = before.assign(plan.at(i));
      const auto [loader, request] = after.assign(plan.at(i));
      ASSERT_TRUE(available[loader]) << seed;
      if (old_loader == rested) continue;
      ASSERT_EQ(loader, old_loader) << seed;
      ASSERT_EQ(request.stride, old_request.stride) << seed;
    }
  }
}

TEST(LoaderAssignment, EveryHintComesTrueAtItsOwnLoader) {
  for (int seed = 0; seed < 300; ++seed) {
    Random random = random_for(seed);
    const batch::BatchPlan plan = random_plan(random);
    const std::vector<bool> available = random_loaders(random);
    const LoaderAssignment assignment(plan, available);
    std::map<std::int64_t, std::size_t> loader_at;
    std::set<std::size_t> at_work;
    for (int i = 0; plan.at(i).count > 0; ++i)
      at_work.insert(loader_at[plan.at(i).first] = assignment.assign(plan.at(i)).loader);
    if (available == all_but(available.size())) {
      ASSERT_LE(std::ssize(at_work), assignment.busy_loaders()) << seed;
    }
    for (int i = 0; plan.at(i).count > 0; ++i) {
      const auto [loader, asked] = assignment.assign(plan.at(i));
      for (int ahead = 1; ahead <= asked.following; ++ahead)
        ASSERT_EQ(loader_at.at(asked.first + ahead * asked.stride), loader) << seed;
    }
  }
}

}  // namespace tarmill::client
