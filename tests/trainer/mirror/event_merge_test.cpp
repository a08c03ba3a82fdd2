#include "trainer/mirror/event_merge.h"

#include "tests/support/support.h"

namespace tarmill::trainer::mirror {
namespace {

std::string line_at(std::string_view kind, int samples) {
  return fmt::format(R"({{"event":"{}","time":1,"samples":{}}})", kind, samples) + "\n";
}

}  // namespace

TEST(MergeEvents, AddsWhatIsFurtherOnOrTheLeadersOwnAndNothingTwice) {
  const std::string shared = line_at("start", 0);
  const std::string mirrored = shared + line_at("report", 20);
  const std::string earlier = shared + line_at("eval", 10) + line_at("report", 30);
  const std::string own = line_at("members", 20);
  EXPECT_EQ(merge_events(mirrored, earlier + own, earlier.size()),
            mirrored + line_at("report", 30) + own);
  EXPECT_EQ(merge_events(mirrored + "{\"torn", shared, 0), mirrored + "{\"torn\n");
}

}  // namespace tarmill::trainer::mirror
