#include "common/shards/npy.h"

#include "tests/fuzz/parsers.h"
#include "tests/support/support.h"

namespace tarmill::shards {

TEST(Npy, BigEndianColumnsBecomeLittleEndianRows) {
  // The seed is [[0, 1, 2], [3, 4, 5]], as '>i2' in Fortran order.
  const NumberArray array = parse_npy(read_file(TESTS_FOLDER "/fuzz/seeds/npy/columns.npy"));
  EXPECT_THAT(array.shape, ElementsAre(2, 3));
  EXPECT_THAT(array.data, ElementsAre(0, 0, 1, 0, 2, 0, 3, 0, 4, 0, 5, 0));
}

TEST(Npy, AFileCutAnywhereIsRefusedAndMutantsAreReadSafely) {
  const Bytes sound = read_file(TESTS_FOLDER "/fuzz/seeds/npy/columns.npy");
  for (std::size_t size = 0; size < sound.size(); ++size)
    EXPECT_FALSE(take_npy(ByteView(sound).first(size))) << size;
  Random random = random_for(0);
  int accepted = 0;
  for (int i = 0; i < 20'000; ++i) accepted += take_npy(mutated(sound, random)) ? 1 : 0;
  EXPECT_GT(accepted, 1000);
}

}  // namespace tarmill::shards
