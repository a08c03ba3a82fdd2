#pragma once

#include <deque>
#include <future>
#include <set>

#include "common/recipe/recipe.h"
#include "tests/support/support.h"
#include "tests/trainer/distributed/loopback_store.h"
#include "trainer/loop/handover.h"
#include "trainer/loop/step_loop.h"

namespace tarmill::trainer::loop {

inline constexpr std::int64_t kTestSamples = 64;

/// Stands in for a loader. Each batch is noise that follows from its position alone.
class NoiseSource final : public batch::BatchSource {
 public:
  std::optional<shards::DatasetInfo> describe(shards::Split, const recipe::Value&,
                                              const std::stop_token&) override {
    return shards::DatasetInfo{.fingerprint = 1, .samples = kTestSamples, .top_label = 3};
  }

  void set_plan(const batch::Job&, batch::BatchPlan plan) override {
    plan_ = plan;
    taken_ = 0;
  }

  batch::Batch next(const std::stop_token&) override {
    const batch::BatchRequest request = plan_.at(taken_++);
    if (interrupt_at == request.first) {
      interrupt_at.reset();
      throw Cancelled();
    }
    served.push_back(request.first);
    return batch_at(request.first, request.count);
  }

  bool has_next() override { return false; }

  std::vector<std::int64_t> served;          // The first position of each batch.
  std::set<std::int64_t> bad_samples;        // Sample numbers: positions modulo the dataset's size.
  std::optional<std::int64_t> interrupt_at;  // The wait for this position is given up, once.

 private:
  [[nodiscard]] batch::Batch batch_at(std::int64_t first, int count) const {
    constexpr int kSide = 16;
    batch::Batch batch{.first = first};
    std::vector<std::int64_t> labels;
    std::vector<float> weights;
    for (std::int64_t position = first; position < first + count; ++position) {
      const std::int64_t sample = position % kTestSamples;
      labels.push_back(sample % 4);
      weights.push_back(bad_samples.contains(sample) ? 0 : 1);
      if (weights.back() == 0)
        batch.bad.push_back({.sample = sample, .key = std::to_string(sample)});
    }
    Random random = random_for(first);
    Array& images = batch.fields["images"];
    images = Array::holding(DType::u8, random_bytes(labels.size() * kSide * kSide * 3, random));
    images.shape = {count, kSide, kSide, 3};
    batch.fields["labels"] = Array::holding(DType::i64, std::move(labels));
    batch.fields["weights"] = Array::holding(DType::f32, std::move(weights));
    return batch;
  }

  batch::BatchPlan plan_;
  std::int64_t taken_ = 0;
};

/// The parts of a rank process, with a real model and a real run folder.
struct TestRank {
  explicit TestRank(config::RequestedConfig requested) : replica(std::move(requested), {}) {}

  /// Waits for the next generation, and agrees with it on the state.
  Json join() {
    const distributed::RankInfo& rank_info = group->reform([] { return true; });
    Json ranks = hand_over(*group, replica, leadership);
    group->set_samples(replica.samples());
    group->formed();
    leadership.announce(rank_info.generation, ranks, "");
    return ranks;
  }

  /// Joins a generation, and trains for as long as it lasts.
  StepLoop::Exit train() {
    join();
    return StepLoop({.group = *group,
                     .replica = replica,
                     .leadership = leadership,
                     .sources = {.train = &train_source, .val = &val_source},
                     .on_commit = [this](std::int64_t samples) { commits.push_back(samples); }})
        .run();
  }

  [[nodiscard]] std::uint64_t weights_hash() { return replica.engine().snapshot().weights_hash(); }

  NoiseSource train_source;
  NoiseSource val_source;
  std::vector<std::int64_t> commits;
  Replica replica;
  std::unique_ptr<distributed::Group> group;
  Leadership leadership{replica, std::nullopt, ""};
};

/// A run of four steps of two micro-batches of four, whose ranks are threads that meet over Gloo.
class TestRun {
 public:
  /// Ends any earlier ranks, and makes one for each list of KEY=VALUE words. The first will lead.
  void start(const std::vector<std::vector<std::string>>& words_by_rank) {
    ranks_.clear();
    store_ = {};
    for (const auto& words : words_by_rank) {
      const distributed::GroupOptions options{.store = store_.address(),
                                              .order = static_cast<int>(ranks_.size()),
                                              .declared = static_cast<int>(words_by_rank.size()),
                                              .logs_waits = false};
      ranks_.emplace_back(requested(words)).group = std::make_unique<distributed::Group>(
          options, distributed::Timeouts{.timeout = 60}, [] {}, std::stop_token());
    }
  }

  TestRank& operator[](std::size_t rank) { return ranks_.at(rank); }

  /// Runs `part` on a thread for each rank, and returns when all have ended.
  template <class Part>
  auto on_each_rank(const Part& part) {
    std::vector<std::future<std::invoke_result_t<Part, TestRank&>>> results;
    results.reserve(ranks_.size());
    for (TestRank& rank : ranks_)
      results.push_back(std::async(std::launch::async, part, std::ref(rank)));
    for (const auto& result : results) result.wait();
    return results;
  }

  /// The events of that kind that the leader has written.
  [[nodiscard]] std::vector<metrics::Event> events(std::string_view kind) {
    ranks_.front().leadership.drain();
    std::vector<metrics::Event> found;
    metrics::read_standing_events(folder_.path(), [&](const metrics::Event& event) {
      if (event.is(kind)) found.push_back(event);
    });
    return found;
  }

  /// The samples seen at each of those events.
  [[nodiscard]] std::vector<std::int64_t> samples_at(std::string_view kind) {
    std::vector<std::int64_t> samples;
    for (const metrics::Event& event : events(kind)) samples.push_back(event.samples());
    return samples;
  }

 private:
  [[nodiscard]] config::RequestedConfig requested(const std::vector<std::string>& changes) const {
    std::vector<std::string> words{"run=" + folder_.path().string(),
                                   "model.name=tiny",
                                   "reproducible=true",
                                   "length=32",
                                   "batch={micro: 4, global: 8}",
                                   "eval.samples=8",
                                   "every={report: never, eval: never, checkpoint: never}"};
    words.insert(words.end(), changes.begin(), changes.end());
    recipe::Value recipe = recipe::RecipeArguments(words).load();
    (void)config::read_config(recipe);
    const auto dataset = NoiseSource().describe(shards::Split::train, {}, {});
    return {.recipe = std::move(recipe), .datasets = {.train = dataset, .val = dataset}};
  }

  TempFolder folder_;
  distributed::LoopbackStore store_;
  std::deque<TestRank> ranks_;
};

}  // namespace tarmill::trainer::loop
