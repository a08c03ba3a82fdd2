#include "loader/read/prefetcher.h"

#include <atomic>
#include <future>

#include "common/recipe/yaml.h"
#include "loader/outputs/bound_job.h"
#include "tests/support/images.h"

namespace tarmill::loader::read {
namespace {

struct Traffic {
  std::atomic<std::int64_t> reads = 0;
  std::atomic<std::int64_t> bytes = 0;
  std::atomic<bool> is_stalled = false;
};

class CountedObject final : public storage::Object {
 public:
  CountedObject(std::unique_ptr<storage::Object> inner, Traffic& traffic)
      : inner_(std::move(inner)), traffic_(traffic) {}
  [[nodiscard]] const std::string& name() const override { return inner_->name(); }
  [[nodiscard]] storage::Identity identity() const override { return inner_->identity(); }
  void read(std::uint64_t offset, std::span<std::uint8_t> into,
            const std::stop_token& stop) const override {
    traffic_.is_stalled.wait(true);
    ++traffic_.reads;
    traffic_.bytes += std::ssize(into);
    inner_->read(offset, into, stop);
  }

 private:
  std::unique_ptr<storage::Object> inner_;
  Traffic& traffic_;
};

class PrefetcherTest : public testing::Test {
 protected:
  static constexpr int kSamples = 2048;

  PrefetcherTest() {
    open({write_png_shard(folder / "a.tar", 0, 1900), write_png_shard(folder / "b.tar", 1900, 148)},
         shards::Needs::labelled_images());
  }

  void open(const std::vector<std::string>& names, const shards::Needs& needs) {
    const auto counted = [this](const std::string& name,
                                const storage::StorageOptions& /*options*/) {
      return std::make_unique<CountedObject>(storage::open_object(name), traffic);
    };
    dataset = std::make_shared<shards::Dataset>(
        std::make_shared<shards::ShardSet>(shards::ShardNames{.shards = names},
                                           shards::ShardAccess{.members = shards::Members::all},
                                           counted),
        needs);
    for (const shards::Shard& shard : dataset->shards())
      tars[&shard] = read_file(shard.object->name());
    traffic.reads = traffic.bytes = 0;
  }

  // Fetches a micro-batch, checks each sample's bytes, and returns the number of samples.
  std::int64_t fetch(Prefetcher& prefetcher,
                     const std::shared_ptr<const outputs::BoundJob>& bound_job,
                     const batch::BatchRequest& request) {
    auto promise = std::make_shared<std::promise<std::shared_ptr<const EncodedBatch>>>();
    prefetcher.fetch(bound_job, request,
                     [promise](auto batch, const auto&) { promise->set_value(std::move(batch)); });
    const auto batch = promise->get_future().get();
    std::int64_t position = request.first;
    for (const EncodedSample& encoded : batch->samples) {
      const shards::SampleRef sample = (*dataset)[bound_job->stream().sample_at(position++)];
      const shards::MemberRecord& member = *sample.find(dataset->needs().required.front());
      EXPECT_EQ(text_of(encoded.parts.at(0).bytes.value_or(ByteView())),
                text_of(tars[sample.shard.get()]).substr(member.offset, member.size));
    }
    return std::ssize(batch->samples);
  }

  double samples_per_read(const batch::Job& job, const batch::BatchPlan& plan,
                          std::size_t memory = 1U << 30U) {
    Prefetcher prefetcher(memory, 4);
    const auto bound_job = std::make_shared<const outputs::BoundJob>(dataset, job);
    std::int64_t samples = 0;
    for (int i = 0; plan.at(i).count > 0; ++i) samples += fetch(prefetcher, bound_job, plan.at(i));
    return static_cast<double>(samples) / static_cast<double>(traffic.reads);
  }

  // Asks for that many steps before any read can end, and then lets all the reads end.
  void ask_while_stalled(const batch::Job& job, std::int64_t steps) {
    Prefetcher prefetcher(1U << 30U, 1);
    const auto bound_job = std::make_shared<const outputs::BoundJob>(dataset, job);
    const batch::BatchPlan plan{.micro = 8, .stride = 8};
    traffic.is_stalled = true;
    for (int i = 0; i < steps; ++i) prefetcher.fetch(bound_job, plan.at(i), [](const auto&...) {});
    traffic.is_stalled = false;
    traffic.is_stalled.notify_all();
    // Reads are made in order, so this one ends after all the others.
    fetch(prefetcher, bound_job, {.first = 1000, .count = 1});
  }

  TempFolder folder;
  Traffic traffic;
  std::shared_ptr<const shards::Dataset> dataset;
  std::map<const shards::Shard*, Bytes> tars;
};

}  // namespace

TEST_F(PrefetcherTest, OneOfFourLoadersJoinsRunsAndReadsOnlyItsShare) {
  const batch::Job job{.shuffle = {.run = 16, .width = 32}};
  constexpr std::int64_t kEpochs = 8;
  EXPECT_GT(
      samples_per_read(job, {.first = 8, .micro = 8, .stride = 32, .end = kEpochs * kSamples}), 13);
  std::int64_t stored = 0;
  for (const auto& [shard, tar] : tars) stored += std::ssize(tar);
  EXPECT_LE(traffic.bytes, kEpochs * stored / 4);
}

TEST_F(PrefetcherTest, TheFirstBatchDoesNotWaitForWholeRuns) {
  const batch::Job job{.shuffle = {.run = 64, .width = 8}};
  ask_while_stalled(job, 1);
  const std::int64_t sample_bytes = std::ssize(tars.at(&dataset->shards().front())) / 1900;
  EXPECT_LT(traffic.bytes, sample_bytes * 5 * 8);
}

TEST_F(PrefetcherTest, ReadsStartEarlierOnceTheyHaveBeenLate) {
  const batch::Job job{.shuffle = {.run = 1, .width = 8}};
  ask_while_stalled(job, 10);
  // Nine steps were late, and each adds one to the usual lead of two. A few reads are joined.
  EXPECT_NEAR(static_cast<double>(traffic.reads), (10 + 2 + 9) * 8, 4);
}

// Prefetched bytes are lost whenever the loaders change, and here prefetching would join no reads.
TEST_F(PrefetcherTest, ALoaderThatTakesTurnsLooksOnlyALittleAhead) {
  const auto bound_job = std::make_shared<const outputs::BoundJob>(
      dataset, batch::Job{.shuffle = {.run = 16, .width = 8}});
  {
    Prefetcher prefetcher(1U << 30U, 1);
    fetch(prefetcher, bound_job, {.count = 8, .following = 50, .stride = 32});
    // Reads are made in order, so this one ends after all that the first has started.
    fetch(prefetcher, bound_job, {.first = 1000, .count = 1});
  }
  EXPECT_LE(traffic.reads, 3 * 8 + 1);
}

TEST_F(PrefetcherTest, ValidationTakesAReadForEachMicroBatch) {
  EXPECT_GT(samples_per_read({.split = shards::Split::val},
                             {.micro = 100, .stride = 100, .end = kSamples}),
            90);
}

TEST_F(PrefetcherTest, LargeMembersThatNoOutputWantsAreNotRead) {
  const File file(folder / "video.tar", O_WRONLY | O_CREAT);
  shards::TarWriter tar([&](ByteView bytes) { file.write(bytes); });
  for (int number = 0; number < 10; ++number) {
    tar.add(fmt::format("{}.mp4", number), Bytes(20'000));
    tar.add(fmt::format("{}.txt", number), bytes_of("caption"));
  }
  tar.finish();
  const batch::Job job{.split = shards::Split::val,
                       .outputs = recipe::parse_yaml("{a: {text: txt}, b: {bytes: txt}}")};
  open({file.path()}, outputs::needs_of(job.outputs));
  EXPECT_EQ(samples_per_read(job, {.micro = 5, .stride = 5, .end = 10}), 1);
  EXPECT_EQ(traffic.bytes, 10 * std::ssize(std::string_view("caption")));
}

TEST_F(PrefetcherTest, WithLittleMemoryReadsAreShorter) {
  const batch::Job job{.shuffle = {.run = 16, .width = 32}};
  EXPECT_LT(samples_per_read(job, {.micro = 32, .stride = 32, .end = kSamples}, 400'000), 3);
}

TEST_F(PrefetcherTest, WrongHintsChangeNoResult) {
  Prefetcher prefetcher(1U << 22U, 4);
  const auto bound_job = std::make_shared<const outputs::BoundJob>(
      dataset, batch::Job{.shuffle = {.run = 5, .width = 8}});
  Random random = random_for(0);
  for (int i = 0; i < 500; ++i) {
    const batch::BatchRequest request{.first = random.below(40) + (i % 2 * (kSamples - 20)),
                                      .count = 4 + random.below(2) * 4,
                                      .following = random.below(20),
                                      .stride = random.below(3) * 4L};
    EXPECT_EQ(fetch(prefetcher, bound_job, request), request.count);
  }
}

}  // namespace tarmill::loader::read
