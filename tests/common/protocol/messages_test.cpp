#include "common/protocol/messages.h"

#include <fmt/ranges.h>

#include "common/batch/job.h"
#include "common/protocol/sockets.h"
#include "common/recipe/yaml.h"
#include "tests/fuzz/request.h"
#include "tests/support/support.h"

namespace tarmill::protocol {
namespace {

std::string hex(ByteView bytes) { return fmt::format("{:02x}", fmt::join(bytes, "")); }

Bytes valid_fetch() {
  const batch::Job job{.fingerprint = 1,
                       .stages = recipe::parse_yaml(
                           "[{random_resized_crop: {size: 8, scale: [0.1, 1]}}, flip, {resize: "
                           "{size: [9, 9]}}, {random_crop: {size: 4, padding: [1, 2]}}]")};
  return encode_request(
      {.id = 9, .body = Fetch{.micro_batch = {5, 4, 3, 8}, .job = batch::encode_job(job)}});
}

// The lengths, short of the whole, to which a reply can be cut and still be decoded.
std::vector<std::size_t> accepted_cuts(const Reply& reply) {
  const Frame whole = encode_reply(reply).at(0);
  EXPECT_EQ(decode_reply({whole}).body.index(), reply.body.index());
  std::vector<std::size_t> accepted;
  for (std::size_t length = 0; length < whole.bytes.size(); ++length) {
    try {
      (void)decode_reply({Frame{.bytes = whole.bytes.first(length)}});
      accepted.push_back(length);
    } catch (const DataError&) {
      continue;
    }
  }
  return accepted;
}

}  // namespace

// The requests here are the examples of docs/protocol.md.
TEST(Protocol, RequestsAreTheDocumentedBytes) {
  EXPECT_EQ(hex(encode_request({.id = 7, .body = Describe{shards::Split::val}})),
            "544d494c"
            "0100"
            "0100"
            "0700000000000000"
            "01");
  EXPECT_EQ(hex(encode_request(
                {.id = 8, .body = Fetch{.micro_batch = {256, 64, 100, 128}, .job = "{}"}})),
            "544d494c"
            "0100"
            "0200"
            "0800000000000000"
            "0001000000000000"
            "40000000"
            "64000000"
            "8000000000000000"
            "02000000"
            "7b7d");
}

TEST(Protocol, ABatchSurvivesTheWireAndSharesItsPixels) {
  batch::Batch batch{.first = 12,
                     .bad = {{.sample = 3, .shard = "a.tar", .key = "k", .reason = "cut"}}};
  batch.fields["images"] = Array::holding(DType::u8, Bytes(24, 1));
  batch.fields["images"].shape = {2, 2, 2, 3};
  batch.fields["labels"] = Array::holding<std::int64_t>(DType::i64, {4, 5});

  auto frames = encode_reply({.id = 1, .body = batch});
  const auto got = std::get<batch::Batch>(decode_reply(frames).body);
  EXPECT_EQ(got.first, 12);
  EXPECT_THAT(got["images"].shape, ElementsAre(2, 2, 2, 3));
  EXPECT_EQ(got["images"].bytes.data(), batch["images"].bytes.data());
  EXPECT_THAT(got["labels"].values<std::int64_t>(), ElementsAre(4, 5));
  EXPECT_EQ(got.bad.at(0).description(), batch.bad[0].description());

  frames[1].bytes = frames[1].bytes.first(23);
  EXPECT_THROW((void)decode_reply(frames), DataError);
}

TEST(Protocol, APongOfAnEarlierLoaderHasNoCounts) {
  auto frames =
      encode_reply({.body = Pong{.shm_domain = 5, .served = {7, 2, 1}, .signatures = {8, 9}}});
  EXPECT_EQ(std::get<Pong>(decode_reply(frames).body).served.bad_samples, 2);

  frames[0].bytes = frames[0].bytes.first(frames[0].bytes.size() - 5 * sizeof(std::int64_t));
  const auto earlier = std::get<Pong>(decode_reply(frames).body);
  EXPECT_EQ(earlier.shm_domain, 5U);
  EXPECT_EQ(earlier.served.samples, 0);
  EXPECT_EQ(earlier.signatures.train, 0U);
}

TEST(Protocol, APongCutAnywhereButWhereAnEarlierOneEndsIsRefused) {
  // The header, then the instance, two fingerprints, the shared-memory domain and five times.
  constexpr std::size_t kFirstReleaseBytes = 16 + 9 * 8;
  EXPECT_THAT(accepted_cuts({.body = Pong{}}),
              ElementsAre(kFirstReleaseBytes, kFirstReleaseBytes + 3 * sizeof(std::int64_t)));
}

TEST(Protocol, ADescriptionCutAnywhereButWhereAnEarlierOneEndsIsRefused) {
  const shards::DatasetInfo dataset{
      .samples = 3, .class_names = {"cat", "dog"}, .shards = {{.name = "a.tar", .samples = 3}}};
  const Reply reply{.body = Description{.dataset = dataset}};
  // It ends with the signature, whether counts are published, and the number of sources.
  const std::size_t size = encode_reply(reply).at(0).bytes.size();
  EXPECT_THAT(accepted_cuts(reply), ElementsAre(size - 4 - 1 - 8, size - 4));
}

TEST(Protocol, AProfileArrivesWholeOrNotAtAll) {
  EXPECT_TRUE(std::holds_alternative<AskProfile>(
      decode_request(encode_request({.body = AskProfile{}})).body));
  const Reply reply{.body = Profile{.samples = 9,
                                    .decoded_images = 8,
                                    .progressive_images = 7,
                                    .threads = {{41, {.name = "read", .nanoseconds = 6}}}}};
  const auto profile = std::get<Profile>(decode_reply(encode_reply(reply)).body);
  EXPECT_THAT(profile, testing::FieldsAre(
                           9, 8, 7, ElementsAre(testing::Pair(41, testing::FieldsAre("read", 6)))));
  EXPECT_THAT(accepted_cuts(reply), ElementsAre());
}

TEST(Protocol, TheSocketsOfOneClientAreToldFromOthers) {
  EXPECT_NE(routing_id(1, 0), routing_id(1, 1));
  EXPECT_EQ(client_of(routing_id(1, 0)), client_of(routing_id(1, 1)));
  EXPECT_NE(client_of(routing_id(1, 0)), client_of(routing_id(2, 0)));
  // ZeroMQ numbers anonymous sockets, and a byte of the number may happen to be a slash.
  EXPECT_NE(client_of({"\0/abc", 5}), client_of({"\0/abd", 5}));
}

TEST(Protocol, AnotherVersionIsNamed) {
  Bytes request = valid_fetch();
  request[4] = 2;
  EXPECT_THAT(message_of<DataError>([&] { return decode_request(request); }),
              HasSubstr("version 2, and this program speaks 1"));
  EXPECT_EQ(id_of(request), 9U);
}

TEST(Protocol, FuzzedRequestsAreRefusedOrWithinTheLimits) {
  const Bytes valid = valid_fetch();
  constexpr std::int64_t kRounds = 30'000;
  std::int64_t accepted = 0;
  for (std::int64_t seed = 0; seed < kRounds; ++seed) {
    Random random = random_for(seed);
    Bytes bytes = mutated(valid, random);
    if (seed % 2 == 0) {  // A changed length ends most inputs early, so these change only the job.
      auto fetch = std::get<Fetch>(decode_request(valid).body);
      fetch.job = text_of(mutated({fetch.job.begin(), fetch.job.end()}, random));
      bytes = encode_request({.body = fetch});
    }
    ASSERT_NO_THROW(accepted += take_request(bytes) ? 1 : 0) << seed;
  }
  EXPECT_GT(accepted, kRounds / 200);
}

}  // namespace tarmill::protocol
