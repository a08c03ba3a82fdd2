#include "common/client/client.h"

#include <functional>
#include <numeric>
#include <thread>

#include "tests/common/client/scripted_loader.h"
#include "tests/support/support.h"

namespace tarmill::client {
namespace {

/// A client and two loaders. A test says what happens, and then checks the samples that arrived.
class ClientTest : public testing::Test {
 protected:
  static constexpr int kMicro = 2;
  static constexpr std::size_t kCredits = 4;
  static constexpr std::uint64_t kOtherFingerprint = 0xB;

  // By default the client's timeout never expires, since it would cover for any other recovery.
  void connect(const std::vector<std::string>& endpoints, double timeout_seconds = 1e6) {
    client =
        connect_to_loaders(endpoints, {.timeout_seconds = timeout_seconds, .credits = kCredits});
  }

  // Each step has two micro-batches, so that each of two loaders serves one.
  void start_plan(std::uint64_t seed = 0, std::int64_t end = recipe::kMaxPosition) {
    client->set_plan(
        {.fingerprint = ScriptedLoader::kFingerprint, .seed = seed},
        {.micro = kMicro, .per_step = 2, .stride = std::int64_t{2} * kMicro, .end = end});
  }

  void take(int micro_batches) {
    for (int i = 0; i < micro_batches; ++i) {
      const batch::Batch batch = client->next(hung.get_token());
      for (const auto label : batch[batch::Batch::kLabels].values<std::int64_t>()) {
        labels.push_back(label);
      }
    }
  }

  // Lets the client work, and takes nothing from it.
  void poll_until(const std::function<bool()>& condition) {
    while (!condition()) {
      (void)client->has_next();
      if (!sleep_for(0.001, hung.get_token())) throw Cancelled();
    }
  }

  // Takes only the batches that are ready, so the client never waits and never asks two loaders.
  void take_until(const std::function<bool()>& condition) {
    poll_until([&] {
      if (client->has_next()) take(1);
      return condition();
    });
  }

  // Afterwards `a` has served the client, and `b` has requests that it does not answer.
  void start_with_requests_open_at_b() {
    connect({a.endpoint(), b.endpoint()});
    start_plan();
    take_until([&] { return a.fetches() > 0 && b.fetches() > 0; });
    b.hold_fetches();
    take_until([&] { return b.held() > 0; });
  }

  void start_with_all_requests_open_at_a(double timeout_seconds = 1e6) {
    a.hold_fetches();
    connect({a.endpoint()}, timeout_seconds);
    start_plan();
    poll_until([&] { return a.held() >= kCredits; });
  }

  Error error_of_next() {
    try {
      take(1);
    } catch (const Error& error) {
      return error;
    }
    return {ExitStatus::done, "nothing was thrown"};
  }

  void expect_each_sample_once_in_order(std::int64_t seed = 0) const {
    std::vector<std::int64_t> expected(labels.size());
    std::iota(expected.begin(), expected.end(), seed);
    EXPECT_FALSE(labels.empty());
    EXPECT_EQ(labels, expected);
  }

  const std::string prefix = protocol::private_endpoint();
  ScriptedLoader a{prefix + "-a"};
  ScriptedLoader b{prefix + "-b"};
  std::unique_ptr<batch::BatchSource> client;
  std::vector<std::int64_t> labels;

  // Makes a test that would hang throw `Cancelled` instead.
  std::stop_source hung;
  std::jthread watchdog{[this](const std::stop_token& done) {
    if (sleep_for(60, done)) hung.request_stop();
  }};
};

}  // namespace

TEST_F(ClientTest, APlanEndsWithItsShortMicroBatch) {
  connect({a.endpoint()});
  start_plan(0, 11);
  take(6);
  EXPECT_FALSE(client->has_next());
  EXPECT_EQ(labels.size(), 11U);
  EXPECT_EQ(a.fetches(), 6);
  expect_each_sample_once_in_order();
}

TEST_F(ClientTest, RepliesOutOfOrderAreDeliveredInOrder) {
  start_with_all_requests_open_at_a();
  a.answer_held_in_reverse();
  take(10);
  expect_each_sample_once_in_order();
}

TEST_F(ClientTest, ARepeatedReplyIsDeliveredOnce) {
  start_with_all_requests_open_at_a();
  a.answer_held_twice();
  take(10);
  expect_each_sample_once_in_order();
}

TEST_F(ClientTest, LateRepliesToAnEarlierPlanAreIgnored) {
  start_with_all_requests_open_at_a();
  start_plan(/*seed=*/1000);  // The positions repeat, with other labels.
  poll_until([&] { return a.held() == 2 * kCredits; });
  a.answer_held_on_newest_connection();
  take(10);
  expect_each_sample_once_in_order(1000);
}

TEST_F(ClientTest, ALoaderThatDiesCostsNoSample) {
  start_with_requests_open_at_b();
  b.die();
  take(30);
  expect_each_sample_once_in_order();
}

TEST_F(ClientTest, ALoaderThatFreezesCostsNoSampleAndGetsWorkAgainWhenItThaws) {
  start_with_requests_open_at_b();
  b.freeze();
  // Since the client never waits here, only the missing pongs can tell it of the freeze.
  const std::size_t before = labels.size();
  take_until([&] { return labels.size() > before + 60; });

  b.thaw();
  b.answer_held();
  const int fetches = b.fetches();
  take_until([&] { return b.fetches() > fetches + 30; });
  expect_each_sample_once_in_order();
}

TEST_F(ClientTest, ALoaderThatAnswersOnlyPingsIsOvertaken) {
  start_with_requests_open_at_b();
  take(30);
  b.answer_held();
  take(10);
  expect_each_sample_once_in_order();
}

TEST_F(ClientTest, ARestartedLoaderIsAskedAgain) {
  start_with_all_requests_open_at_a();
  a.restart();
  take(10);
  expect_each_sample_once_in_order();
}

TEST_F(ClientTest, RequestsThatWereLostAreRepeatedAfterTheTimeout) {
  start_with_all_requests_open_at_a(/*timeout_seconds=*/0.3);
  a.drop_held();
  take(10);
  expect_each_sample_once_in_order();
}

TEST_F(ClientTest, ALoaderWithAnotherDatasetGetsNoWorkEvenIfNoOtherIsUp) {
  a.freeze();
  b.restart(kOtherFingerprint);
  connect({a.endpoint(), b.endpoint()});
  start_plan();
  poll_until([&] { return b.pings() >= 3; });
  a.thaw();
  take(30);
  EXPECT_EQ(b.fetches(), 0);
  expect_each_sample_once_in_order();
}

TEST_F(ClientTest, IfEveryLoaderHasAnotherDatasetTheirExplanationIsThrown) {
  a.restart(kOtherFingerprint);
  b.restart(kOtherFingerprint);
  connect({a.endpoint(), b.endpoint()});
  start_plan();
  const Error error = error_of_next();
  EXPECT_STREQ(error.what(), "another dataset");
  EXPECT_EQ(error.status(), ExitStatus::usage);
}

// A scripted loader sends no signatures, as the first release's did not.
TEST_F(ClientTest, ALoaderThatIsTooOldForTheJobIsNamed) {
  a.fail_from(0);
  connect({a.endpoint()});
  client->set_plan({.fingerprint = ScriptedLoader::kFingerprint, .replaces_bad = true}, {});
  EXPECT_THAT(error_of_next().what(), AllOf(HasSubstr(a.endpoint()), HasSubstr("too old")));
}

TEST_F(ClientTest, DescribeRefusesLoadersThatDisagree) {
  b.restart(kOtherFingerprint);
  connect({a.endpoint(), b.endpoint()});
  // The client can compare the loaders only once both have answered a ping.
  std::string message;
  poll_until([&] {
    message = message_of<UsageError>(
        [&] { return client->describe(shards::Split::train, {}, hung.get_token()); });
    return message != "nothing was thrown";
  });
  EXPECT_THAT(message, HasSubstr("the loaders differ in data.train"));
}

TEST_F(ClientTest, ARequestThatOneLoaderFailsGoesToTheOther) {
  start_with_requests_open_at_b();
  b.fail_held();
  take(30);
  expect_each_sample_once_in_order();
}

TEST_F(ClientTest, AnErrorReplyDuringASlowStepGoesToTheOtherLoader) {
  connect({a.endpoint(), b.endpoint()});
  start_plan();
  take_until([&] { return a.fetches() > 0 && b.fetches() > 0; });
  a.hold_fetches();
  take_until([&] { return a.held() > 0; });
  sleep_for(0.2);
  (void)client->has_next();  // Sends pings, whose pongs stay unread during the step.
  a.fail_held();
  sleep_for(0.7);
  take(30);
  expect_each_sample_once_in_order();
}

TEST_F(ClientTest, AnErrorOfEveryLoaderIsThrownAfterTheBatchesBeforeIt) {
  a.fail_from(std::int64_t{3} * kMicro);
  b.fail_from(std::int64_t{3} * kMicro);
  connect({a.endpoint(), b.endpoint()});
  start_plan();
  take(3);
  expect_each_sample_once_in_order();

  EXPECT_FALSE(client->has_next());
  const Error error = error_of_next();
  EXPECT_STREQ(error.what(), "the disk failed");
  EXPECT_EQ(error.status(), ExitStatus::failed);
}

TEST_F(ClientTest, AWaitWithNoLoaderEndsWhenStoppedAndLosesNothing) {
  a.die();
  connect({a.endpoint()});
  start_plan();
  std::stop_source stop;
  const std::jthread stopper([&] {
    sleep_for(0.05);
    stop.request_stop();
  });
  EXPECT_THROW((void)client->next(stop.get_token()), Cancelled);

  a.restart();
  take(10);
  expect_each_sample_once_in_order();
}

}  // namespace tarmill::client
