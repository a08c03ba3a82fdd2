#include "loader/pipeline/pipeline.h"

#include <tbb/enumerable_thread_specific.h>
#include <tbb/flow_graph.h>
#include <tbb/global_control.h>
#include <tbb/task_arena.h>
#include <tbb/task_scheduler_observer.h>

#include <algorithm>
#include <atomic>
#include <optional>
#include <utility>

#include "common/base/thread_times.h"
#include "loader/pipeline/batch_builder.h"
#include "loader/pipeline/shm_mapping_cache.h"
#include "loader/read/prefetcher.h"
#include "loader/read/shard_prefetcher.h"

namespace tarmill::loader::pipeline {
namespace {

struct BatchTask {
  std::shared_ptr<const outputs::BoundJob> job;
  Pipeline::Done done;
  std::optional<protocol::ShmHandle> shm;  // Reset if the memory cannot be mapped.
  std::shared_ptr<read::EncodedBatch> encoded;
  std::optional<BatchBuilder> builder;
  std::atomic<std::size_t> slices_left = 0;
};

struct SliceTask {
  std::shared_ptr<BatchTask> task;
  BatchBuilder::Slice slice;
};

/// The TBB flow graph that turns stored bytes into batches. Its queues are first in, first
/// out, so batches finish in about the order in which they were read. It runs in the arena
/// that builds it.
class ProcessingGraph {
 public:
  /// The two call each other: close the graph, destroy `prefetcher`, and then destroy the graph.
  ProcessingGraph(const PipelineOptions& options, read::Prefetcher& prefetcher)
      : prefetcher_(prefetcher),
        pool_(options.batch_memory()),
        memory_budget_(options.decoding_memory(), static_cast<std::size_t>(options.threads),
                       options.least_kept_by_thread),
        lay_out_(graph_, static_cast<std::size_t>(options.threads),
                 [this](const std::shared_ptr<BatchTask>& task) { lay_out(task); }),
        process_(graph_, static_cast<std::size_t>(options.threads),
                 [this](const SliceTask& slice) { process(slice); }) {}
  ProcessingGraph(const ProcessingGraph&) = delete;
  ProcessingGraph& operator=(const ProcessingGraph&) = delete;

  ~ProcessingGraph() { close(); }

  /// Drops all work, now and from now on.
  void close() {
    closing_ = true;
    graph_.wait_for_all();
  }

  /// Starts a task whose shards are open, unless `opening` has failed.
  void start(const std::shared_ptr<BatchTask>& task, const batch::BatchRequest& request,
             const std::exception_ptr& opening) {
    const auto locate_rest = [this, task](std::shared_ptr<read::EncodedBatch> encoded,
                                          const std::exception_ptr& failure) {
      task->encoded = std::move(encoded);
      attempt(*task, failure, [&] {
        for (read::EncodedSample& sample : task->encoded->samples) task->job->locate_rest(sample);
        read_rest(task);
      });
    };
    attempt(*task, opening, [&] { prefetcher_.fetch(task->job, request, locate_rest); });
  }

  void trim() {
    const std::size_t mapped =
        shm_mappings_.trim(pool_.budget() - std::min(pool_.in_use(), pool_.budget()));
    pool_.keep_at_most(pool_.budget() - mapped);
  }

 private:
  // Runs `work` unless there is a `failure` already. Either's error ends the task.
  template <class Work>
  static void attempt(BatchTask& task, const std::exception_ptr& failure, const Work& work) {
    try {
      if (failure) std::rethrow_exception(failure);
      work();
    } catch (...) {
      task.done(std::current_exception());
    }
  }

  void read_rest(const std::shared_ptr<BatchTask>& task) {
    prefetcher_.fetch_rest(
        task->encoded, [this, task](const auto& /*encoded*/, const std::exception_ptr& failure) {
          attempt(*task, failure, [&] { lay_out_.try_put(task); });
        });
  }

  Buffer memory_for(BatchTask& task, std::size_t size) {
    if (const auto shared = task.shm ? shm_mappings_.open(*task.shm, size) : nullptr)
      return {.bytes = shared->bytes().first(size), .owner = shared};
    task.shm.reset();
    return pool_.take(size);
  }

  // Begins a round of a batch, and queues its slices.
  void lay_out(const std::shared_ptr<BatchTask>& task) {
    if (closing_) return;
    attempt(*task, nullptr, [&] {
      if (!task->builder) task->builder.emplace(task->job, task->encoded, pool_.budget());
      const auto slices =
          task->builder->begin_round([&](std::size_t size) { return memory_for(*task, size); },
                                     {workspaces_.local(), memory_budget_});
      task->slices_left = slices.size();
      for (const BatchBuilder::Slice& slice : slices)
        process_.try_put({.task = task, .slice = slice});
    });
  }

  void process(const SliceTask& slice) {
    BatchTask& task = *slice.task;
    if (closing_ || !task.builder) return;
    BatchBuilder& builder = *task.builder;
    builder.process(slice.slice, workspaces_.local(), memory_budget_);
    if (--task.slices_left > 0) return;
    attempt(task, nullptr, [&] {
      if (builder.end_round()) {
        read_rest(slice.task);
        return;
      }
      batch::Batch batch = std::move(builder).finish();
      for (auto& [name, field] : batch.fields) {
        if (task.shm && batch::holds_images(field)) field.bytes = {};
      }
      task.done(std::move(batch));
    });
  }

  read::Prefetcher& prefetcher_;
  BufferPool pool_;
  ShmMappingCache shm_mappings_;
  outputs::DecodeMemoryBudget memory_budget_;
  tbb::enumerable_thread_specific<outputs::Workspace> workspaces_;
  std::atomic<bool> closing_ = false;
  tbb::flow::graph graph_;
  tbb::flow::function_node<std::shared_ptr<BatchTask>> lay_out_;
  tbb::flow::function_node<SliceTask> process_;
};

/// Names TBB's threads as they enter an arena.
class ThreadNamer final : public tbb::task_scheduler_observer {
 public:
  explicit ThreadNamer(tbb::task_arena& arena) : task_scheduler_observer(arena) { observe(); }
  ~ThreadNamer() override { observe(false); }

  void on_scheduler_entry(bool is_worker) override {
    thread_local bool is_named = false;
    if (is_worker && !std::exchange(is_named, true)) name_thread(kDecodingThreadName);
  }
};

}  // namespace

class Pipeline::Stages {
 public:
  // TBB counts the calling thread, which here only hands work over; hence the + 1.
  explicit Stages(const PipelineOptions& options)
      : workers_(tbb::global_control::max_allowed_parallelism,
                 static_cast<std::size_t>(options.threads) + 1),
        arena_(options.threads + 1),
        prefetcher_(options.reading_memory(), options.reads_in_flight) {
    processing_graph_ =
        arena_.execute([&] { return std::make_unique<ProcessingGraph>(options, prefetcher_); });
  }
  Stages(const Stages&) = delete;
  Stages& operator=(const Stages&) = delete;
  ~Stages() { processing_graph_->close(); }

  void trim() { processing_graph_->trim(); }

  void submit(const std::shared_ptr<const outputs::BoundJob>& bound_job,
              const batch::BatchRequest& request, Done done,
              const std::optional<protocol::ShmHandle>& shm) {
    const auto task = std::make_shared<BatchTask>();
    task->job = bound_job;
    task->done = std::move(done);
    task->shm = shm;
    shards_.when_open(bound_job, request, [this, task, request](const std::exception_ptr& failure) {
      processing_graph_->start(task, request, failure);
    });
  }

 private:
  tbb::global_control workers_;
  tbb::task_arena arena_;
  ThreadNamer namer_{arena_};
  std::unique_ptr<ProcessingGraph> processing_graph_;
  // These come last, so that each stops before the stage that it feeds.
  read::Prefetcher prefetcher_;
  read::ShardPrefetcher shards_;
};

Pipeline::Pipeline(const PipelineOptions& options) : stages_(std::make_unique<Stages>(options)) {}

Pipeline::~Pipeline() = default;

void Pipeline::submit(const std::shared_ptr<const outputs::BoundJob>& bound_job,
                      const batch::BatchRequest& request, Done done,
                      const std::optional<protocol::ShmHandle>& shm) {
  stages_->submit(bound_job, request, std::move(done), shm);
}

void Pipeline::trim() { stages_->trim(); }

}  // namespace tarmill::loader::pipeline
