#include "common/selection/values_file.h"

#include "tests/fuzz/parsers.h"
#include "tests/support/support.h"

namespace tarmill::selection {

TEST(ValuesFile, NoDamageGoesUnnoticedOrCrashes) {
  const Bytes sound = read_file(Path(TESTS_FOLDER) / "fuzz/seeds/values/version-1");
  ASSERT_TRUE(take_values(sound));
  shards::ShardIndex index;
  for (const char* key : {"a", "b", "c"}) index.add_sample(key, 0);
  const std::array names{ValueName::parse("json:a")};
  const Column column = decode_values(sound, names, index).at("json:a");
  EXPECT_EQ(spelling_of(column.at(0)), "0.25");
  EXPECT_EQ(spelling_of(column.at(1)), "-7");
  EXPECT_EQ(spelling_of(column.at(2)), "true");

  for (int seed = 0; seed < 2000; ++seed) {
    Random random = random_for(seed);
    const Bytes damaged = mutated(sound, random);
    (void)take_values(damaged);
    if (damaged == sound) continue;
    EXPECT_THROW((void)decode_values(damaged, names, index), DataError) << "seed " << seed;
  }
}

}  // namespace tarmill::selection
