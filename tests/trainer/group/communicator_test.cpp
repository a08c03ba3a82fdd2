#include "trainer/group/communicator.h"

#include "tests/support/support.h"

namespace tarmill {

// To `Membership` both ranks look healthy and busy connecting, so nothing else would end the wait.
TEST(ConnectRanks, GivesUpWhenTheStoreHasLostAPeersAddress) {
  Listener listener({.host = "127.0.0.1"});
  const HostPort address = listener.address();
  const auto server = serve_store(std::move(listener));
  const Meeting meeting{.store = connect_to_store(address, 60),
                        .rank = 1,
                        .size = 2,
                        .host = address.host,
                        .timeout_seconds = 0.1};
  EXPECT_THAT(message_of<GroupBroken>([&] { return connect_ranks(meeting, {}); }),
              HasSubstr("an address never came"));
}

}  // namespace tarmill
