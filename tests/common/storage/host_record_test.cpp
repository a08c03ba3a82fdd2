#include "common/storage/host_record.h"

#include "tests/support/support.h"

namespace tarmill::storage {

TEST(RateLimit, OnlyASpentQuotaOrARefusalAsksForAPause) {
  EXPECT_EQ(rate_limit_pause(R"("api";r=0;t=55)", false), 55);
  EXPECT_EQ(rate_limit_pause(R"("api";r=7;t=55)", false), 0);
  EXPECT_EQ(rate_limit_pause(R"("api";r=7;t=55)", true), 55);
  EXPECT_EQ(rate_limit_pause(R"("day";r=9;t=800, "minute" ; t=20 ; r=0)", true), 20);
  for (const char* header : {"", "soon", "r=0", R"("api";r=0;t=-1)", R"("api";r=0;t=inf)"}) {
    EXPECT_EQ(rate_limit_pause(header, true), 0) << header;
  }
}

}  // namespace tarmill::storage
