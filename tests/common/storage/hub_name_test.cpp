#include "common/storage/hub_name.h"

#include "common/base/error.h"
#include "tests/support/support.h"

namespace tarmill::storage {

TEST(HubName, GivesTheAddressesThatTheHubsClientUses) {
  const HubName name = HubName::parse("hf://datasets/me/set/a b/c@1.tar");
  EXPECT_EQ(name.resolve_target(), "/datasets/me/set/resolve/main/a%20b/c%401.tar");
  EXPECT_EQ(HubName::parse("hf://datasets/me/set/a/b/").tree_target(),
            "/api/datasets/me/set/tree/main/a%2Fb");
  EXPECT_EQ(HubName::parse("hf://datasets/me/set@v1").tree_target(),
            "/api/datasets/me/set/tree/v1");
}

TEST(HubName, ARevisionMayHoldSlashes) {
  for (const char* revision : {"refs/pr/3", "refs%2Fpr%2F3"}) {
    EXPECT_EQ(
        HubName::parse(fmt::format("hf://datasets/me/set@{}/a.tar", revision)).resolve_target(),
        "/datasets/me/set/resolve/refs%2Fpr%2F3/a.tar");
  }
}

TEST(HubName, OtherFormsAreRefused) {
  for (const char* name :
       {"hf://", "hf://me/set/a.tar", "hf://datasets/set", "hf://datasets/me/set@/a.tar",
        "hf://datasets/me/set/../a.tar", "hf://datasets/me/set/a.tar?token=hunter2"}) {
    EXPECT_THROW((void)HubName::parse(name), UsageError) << name;
  }
}

}  // namespace tarmill::storage
