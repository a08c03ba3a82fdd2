#include "loader/pipeline.h"

#include <tbb/enumerable_thread_specific.h>
#include <tbb/flow_graph.h>
#include <tbb/global_control.h>
#include <tbb/task_arena.h>

#include <algorithm>
#include <atomic>
#include <optional>
#include <utility>

#include "loader/assembly.h"
#include "loader/read_ahead.h"

namespace tarmill {
namespace {

// A task paints about this many pixels: enough to dwarf its own cost, few enough that every thread
// can help with the oldest batch.
constexpr std::int64_t kPixelsPerTask = 50'000;

struct Order {
  std::shared_ptr<const EncodedBatch> encoded;
  Pipeline::Done done;
  std::optional<Assembly> assembly;
  std::atomic<std::size_t> unpainted = 0;
};

struct Slice {
  std::shared_ptr<Order> order;
  std::size_t first = 0;
  std::size_t count = 0;
};

/// The flow graph. Its queues are first in, first out, so batches finish in about the order in
/// which they were read. It runs in the arena in which it is built.
class Painters {
 public:
  Painters(std::size_t threads, std::size_t memory)
      : pool_(memory),
        lay_out_(graph_, tbb::flow::serial,
                 [this](const std::shared_ptr<Order>& order) { lay_out(order); }),
        paint_(graph_, threads, [this](const Slice& slice) { paint(slice); }) {}
  Painters(const Painters&) = delete;
  Painters& operator=(const Painters&) = delete;

  ~Painters() {
    closing_ = true;
    graph_.wait_for_all();
  }

  void start(std::shared_ptr<const EncodedBatch> encoded, Pipeline::Done done) {
    const auto order = std::make_shared<Order>();
    order->encoded = std::move(encoded);
    order->done = std::move(done);
    lay_out_.try_put(order);
  }

 private:
  void lay_out(const std::shared_ptr<Order>& order) {
    try {
      const Assembly& assembly =
          order->assembly.emplace(std::move(order->encoded), pool_, workspaces_.local());
      const std::size_t count = assembly.count();
      const auto step =
          static_cast<std::size_t>(kPixelsPerTask / assembly.picture_size().pixels() + 1);
      order->unpainted = count;
      for (std::size_t first = 0; first < count; first += step) {
        paint_.try_put({.order = order, .first = first, .count = std::min(step, count - first)});
      }
    } catch (...) {
      order->done(std::current_exception());
    }
  }

  void paint(const Slice& slice) {
    Order& order = *slice.order;
    if (closing_ || !order.assembly) return;
    Workspace& workspace = workspaces_.local();
    for (std::size_t i = 0; i < slice.count; ++i) order.assembly->paint(slice.first + i, workspace);
    if (order.unpainted.fetch_sub(slice.count) > slice.count) return;

    Pipeline::Result result;
    try {
      result = std::move(*order.assembly).finish();
    } catch (...) {
      result = std::current_exception();
    }
    order.done(std::move(result));
  }

  BufferPool pool_;
  tbb::enumerable_thread_specific<Workspace> workspaces_;
  std::atomic<bool> closing_ = false;
  tbb::flow::graph graph_;
  tbb::flow::function_node<std::shared_ptr<Order>> lay_out_;
  tbb::flow::function_node<Slice> paint_;
};

}  // namespace

class Pipeline::Stages {
 public:
  // TBB counts the calling thread, which here only hands work over; hence the one more.
  explicit Stages(const PipelineOptions& options)
      : workers_(tbb::global_control::max_allowed_parallelism,
                 static_cast<std::size_t>(options.threads) + 1),
        arena_(options.threads + 1),
        painters_(arena_.execute(
            [&] { return std::make_unique<Painters>(options.threads, options.batch_memory()); })),
        read_ahead_(options.memory - options.batch_memory(), options.reads_in_flight) {}

  void submit(const std::shared_ptr<const Feed>& feed, const Wanted& wanted, Done done) {
    read_ahead_.fetch(feed, wanted,
                      [this, done = std::move(done)](std::shared_ptr<const EncodedBatch> encoded,
                                                     const std::exception_ptr& failure) {
                        if (failure) {
                          done(failure);
                        } else {
                          painters_->start(std::move(encoded), done);
                        }
                      });
  }

 private:
  tbb::global_control workers_;
  tbb::task_arena arena_;
  std::unique_ptr<Painters> painters_;
  ReadAhead read_ahead_;  // Last, so that it stops feeding the painters before they end.
};

Pipeline::Pipeline(const PipelineOptions& options) : stages_(std::make_unique<Stages>(options)) {}

Pipeline::~Pipeline() = default;

void Pipeline::submit(const std::shared_ptr<const Feed>& feed, const Wanted& wanted, Done done) {
  stages_->submit(feed, wanted, std::move(done));
}

}  // namespace tarmill
