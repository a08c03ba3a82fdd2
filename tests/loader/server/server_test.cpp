#include "loader/server/server.h"

#include <array>
#include <list>
#include <thread>

#include "common/base/hash.h"
#include "common/client/client.h"
#include "common/protocol/sockets.h"
#include "common/recipe/yaml.h"
#include "tests/loader/server/running_server.h"
#include "tests/support/images.h"

namespace tarmill::loader::server {
namespace {

class ServerTest : public testing::Test {
 protected:
  static batch::Job job_for(batch::BatchSource& source) {
    return {.fingerprint = source.describe(shards::Split::train, {}, {})
                               .value_or(shards::DatasetInfo{})
                               .fingerprint,
            .shuffle = {.run = 4, .width = 14},
            .stages = recipe::parse_yaml("[{random_resized_crop: {size: 64}}, flip]")};
  }

  // Hashes the first 40 micro-batches. `midway` is called after 10.
  static std::uint64_t stream_hash(
      const std::vector<std::string>& loaders, const client::ClientOptions& options = {},
      const std::function<void()>& midway = [] {}) {
    const auto source = client::connect_to_loaders(loaders, options);
    source->set_plan(job_for(*source), {.micro = 7, .per_step = 2, .stride = 14});
    std::uint64_t hash = 0;
    for (int i = 0; i < 40; ++i) {
      if (i == 10) midway();
      const batch::Batch batch = source->next({});
      EXPECT_EQ(batch.first, i * 7);
      for (const auto& [name, array] : batch.fields) hash = hash_bytes(array.bytes, hash);
    }
    return hash;
  }

  TempFolder folder;
  std::string shard = write_png_shard(folder / "a.tar", 0, 45);
  std::optional<RunningServer> server{std::in_place, kAnyPort, shard};
  std::string endpoint = server ? server->endpoint() : "";
  std::uint64_t expected = stream_hash({endpoint});
};

}  // namespace

TEST_F(ServerTest, ThreadsAndMemoryChangeNoByte) {
  const RunningServer other(kAnyPort, shard,
                            {.threads = 20, .memory = 300'000, .least_kept_by_thread = 0});
  EXPECT_EQ(stream_hash({other.endpoint()}), expected);
}

TEST_F(ServerTest, OnOneMachinePixelsComeThroughSharedMemory) {
  EXPECT_EQ(stream_hash({endpoint}, {.shares_memory = false}), expected);
  const auto is_shared = [&](bool shares_memory) {
    const auto source = client::connect_to_loaders({endpoint}, {.shares_memory = shares_memory});
    source->set_plan(job_for(*source), {.micro = 7, .stride = 7});
    for (int i = 0; i < 10; ++i) (void)source->next({});
    const batch::Batch batch = source->next({});
    const auto start = fmt::format(
        "{:x}-", reinterpret_cast<std::uintptr_t>(batch[batch::Batch::kImages].bytes.data()));
    const Bytes maps = read_file("/proc/self/maps");
    return std::ranges::any_of(split(text_of(maps), "\n"), [&](std::string_view line) {
      return line.starts_with(start) && line.find("tarmill-pixels") != std::string_view::npos;
    });
  };
  EXPECT_TRUE(is_shared(true));
  EXPECT_FALSE(is_shared(false));
}

TEST_F(ServerTest, ABatchThatIsHeldIsNeverOverwritten) {
  const auto source = client::connect_to_loaders({endpoint});
  source->set_plan(job_for(*source), {.micro = 7, .per_step = 2, .stride = 14});
  std::vector<batch::Batch> held;
  while (held.size() < 40) held.push_back(source->next({}));
  std::uint64_t hash = 0;
  for (const batch::Batch& batch : held) {
    for (const auto& [name, array] : batch.fields) hash = hash_bytes(array.bytes, hash);
  }
  EXPECT_EQ(hash, expected);
}

TEST_F(ServerTest, ARestartCostsNoSample) {
  const auto restart = [&] {
    server.reset();
    server.emplace(endpoint, shard);
  };
  EXPECT_EQ(stream_hash({endpoint}, {.timeout_seconds = 1e6}, restart), expected);
}

TEST_F(ServerTest, AnotherLoaderTakesOverFromADeadOne) {
  const RunningServer other(kAnyPort, shard);
  EXPECT_EQ(
      stream_hash({endpoint, other.endpoint()}, {.timeout_seconds = 1e6}, [&] { server.reset(); }),
      expected);
}

TEST_F(ServerTest, MoreLoadersThanSlotsChangeNoByte) {
  std::list<RunningServer> others;
  std::vector endpoints{endpoint};
  while (endpoints.size() < 5) endpoints.push_back(others.emplace_back(kAnyPort, shard).endpoint());
  EXPECT_EQ(stream_hash(endpoints), expected);
}

TEST_F(ServerTest, GarbageIsRefusedAndAClientThatNeverReadsDisturbsNobody) {
  const RunningServer small(kAnyPort, shard, {.memory = 1'000'000});
  zmq::context_t context;
  const auto connect = [&] {
    zmq::socket_t socket(context, zmq::socket_type::dealer);
    socket.set(zmq::sockopt::linger, 0);
    socket.set(zmq::sockopt::rcvhwm, 1);
    socket.connect(small.endpoint());
    return socket;
  };
  const std::string job = batch::encode_job(job_for(*client::connect_to_loaders({endpoint})));
  const auto fetch = [&](int count, const std::string& text) {
    return protocol::encode_request(
        {.id = 3, .body = protocol::Fetch{.micro_batch = {.count = count}, .job = text}});
  };

  zmq::socket_t deaf = connect();
  for (int i = 0; i < 200; ++i)
    protocol::send(deaf, std::array{protocol::frame_of(fetch(30, job))});
  zmq::socket_t oversized = connect();
  protocol::send(oversized, std::array{protocol::frame_of(Bytes(10'000'000))});

  zmq::socket_t rude = connect();
  const auto error_reply_to = [&](const Bytes& request) {
    protocol::send(rude, std::array{protocol::frame_of(request)});
    std::array items{zmq::pollitem_t{.socket = rude.handle(), .events = ZMQ_POLLIN}};
    protocol::poll(items, -1);
    return std::get<protocol::ErrorReply>(protocol::decode_reply(protocol::receive(rude)).body)
        .message;
  };
  EXPECT_THAT(error_reply_to({}), HasSubstr("cannot use the request"));
  EXPECT_THAT(error_reply_to(fetch(-1, job)), HasSubstr("its count is -1"));
  EXPECT_THAT(error_reply_to(fetch(60'000, job)), HasSubstr("Lower batch.micro"));
  EXPECT_THAT(error_reply_to(fetch(1, R"({"path": "a.tar"})")), HasSubstr("unknown key"));
  EXPECT_THAT(error_reply_to(fetch(1, batch::encode_job({.fingerprint = 1}))),
              HasSubstr("same shards"));
  EXPECT_THAT(error_reply_to(
                  fetch(1, R"({"a":)" + std::string(20'000, '[') + std::string(20'000, ']') + "}")),
              HasSubstr("nested too deeply"));
  EXPECT_EQ(stream_hash({small.endpoint()}), expected);
}

TEST_F(ServerTest, KeysAdmitOnlyKnownClients) {
  protocol::generate_keys(folder / "ours");
  protocol::generate_keys(folder / "theirs");
  const RunningServer guarded(kAnyPort, shard, {}, protocol::read_server_keys(folder / "ours"));
  const protocol::ClientKeys known = protocol::read_client_keys(folder / "ours");
  EXPECT_EQ(stream_hash({guarded.endpoint()}, {.keys = known}), expected);

  const protocol::ClientKeys stranger = protocol::read_client_keys(folder / "theirs");
  protocol::ClientKeys knows_the_server = stranger;
  knows_the_server.server = known.server;
  for (const auto& keys : {std::optional(stranger), std::optional(knows_the_server),
                           std::optional<protocol::ClientKeys>()}) {
    EXPECT_THAT(
        message_of<UsageError>([&] { return stream_hash({guarded.endpoint()}, {.keys = keys}); }),
        HasSubstr("does not admit"));
  }
}

}  // namespace tarmill::loader::server
