#include "trainer/mirror/mirror_lease.h"

#include "tests/trainer/mirror/test_mirror.h"

namespace tarmill::trainer::mirror {

TEST(MirrorLease, ALiveHolderKeepsOutOtherGroupsAndYieldsToItsOwnNextGeneration) {
  const TempFolder folder;
  const Mirror mirror(folder.path(), 1);
  MirrorLease holder(mirror, {.group = 1, .generation = 5}, 0.2);
  holder.take(MirrorLease::Watch::yes, {});
  MirrorLease stranger(mirror, {.group = 2, .generation = 9}, kEndlessWatch);
  EXPECT_THROW(stranger.take(MirrorLease::Watch::yes, {}), lease::LeaseRefused);
  EXPECT_NO_THROW(holder.check({}));

  MirrorLease successor(mirror, {.group = 1, .generation = 6}, kEndlessWatch);
  successor.take(MirrorLease::Watch::no, {});
  EXPECT_THROW(holder.check({}), lease::LeaseLost);
  EXPECT_THROW(holder.take(MirrorLease::Watch::yes, {}), lease::LeaseLost);
  EXPECT_NO_THROW(successor.check({}));
}

TEST(MirrorLease, IsTakenOnceReleasedOrNoLongerTouched) {
  const TempFolder folder;
  const Mirror mirror(folder.path(), 1);
  MirrorLease(mirror, {.group = 1}, kEndlessWatch).take(MirrorLease::Watch::no, {});
  EXPECT_EQ(liveness_of(mirror), lease::Liveness::released);
  EXPECT_NO_THROW(
      MirrorLease(mirror, {.group = 2}, kEndlessWatch).take(MirrorLease::Watch::no, {}));

  mirror.write(Area::leases, Stamp{.term = 7}.text(), "{\"half\":", {});
  MirrorLease next(mirror, {.group = 3}, 0.1);
  next.take(MirrorLease::Watch::yes, {});
  EXPECT_EQ(next.next_stamp().term, 8);
}

}  // namespace tarmill::trainer::mirror
