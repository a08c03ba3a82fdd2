#include "common/shards/sample_set.h"

#include "tests/support/support.h"

namespace tarmill::shards {

TEST(SampleSet, AgreesWithAListOfItsMembers) {
  for (int seed = 0; seed < 200; ++seed) {
    Random random = random_for(seed);
    const int one_in = 1 + random.below(seed % 2 == 0 ? 3 : 900);
    std::vector<bool> flags(random.below<std::size_t>(3000));
    std::vector<std::size_t> members;
    for (std::size_t i = 0; i < flags.size(); ++i) {
      flags[i] = random.below(one_in) == 0;
      if (flags[i]) members.push_back(i);
    }
    const SampleSet set(flags);
    ASSERT_EQ(set.size(), std::ssize(members));
    for (std::int64_t rank = 0; rank < set.size(); ++rank) ASSERT_EQ(set[rank], members[rank]);
    for (std::size_t i = 0; i < flags.size() + 70; ++i)
      ASSERT_EQ(set.contains(i), i < flags.size() && flags[i]);
  }
}

}  // namespace tarmill::shards
