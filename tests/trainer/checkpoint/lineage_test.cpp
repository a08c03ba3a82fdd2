#include "trainer/checkpoint/lineage.h"

#include "tests/support/support.h"

namespace tarmill::trainer::checkpoint {

TEST(Lineage, PassesThroughEachStartUpToWhereTheNextLeftIt) {
  const Lineage lineage{.run = 1, .starts = {{.id = 5, .samples = 10}, {.id = 6, .samples = 30}}};
  EXPECT_TRUE(lineage.passes_through(0, 10));
  EXPECT_FALSE(lineage.passes_through(0, 11));
  EXPECT_TRUE(lineage.passes_through(5, 30));
  EXPECT_FALSE(lineage.passes_through(5, 31));
  EXPECT_TRUE(lineage.passes_through(6, 1000));
  EXPECT_FALSE(lineage.has_start(7));
}

}  // namespace tarmill::trainer::checkpoint
