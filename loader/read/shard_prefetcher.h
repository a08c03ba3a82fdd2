#pragma once

#include <condition_variable>
#include <deque>
#include <exception>
#include <functional>
#include <list>
#include <memory>
#include <mutex>
#include <thread>
#include <vector>

#include "common/base/clock.h"
#include "common/batch/batch_plan.h"
#include "loader/read/encoded_batch.h"

namespace tarmill::loader::read {

/// Keeps open the shards of lazy datasets that are in use, and opens the next group behind the
/// training. Opening may fetch and index a whole shard, so it runs on threads of its own.
class ShardPrefetcher {
 public:
  /// A callback that gets the first failure, or null.
  using Done = std::function<void(const std::exception_ptr&)>;

  ShardPrefetcher() = default;
  ShardPrefetcher(const ShardPrefetcher&) = delete;
  ShardPrefetcher& operator=(const ShardPrefetcher&) = delete;
  /// Cancels what is being opened. The callbacks that wait are never called.
  ~ShardPrefetcher();

  /// Calls `done` once the shards of `request` are open: at once if they are, or else on another
  /// thread. Callbacks never overlap, and must not call this object.
  void when_open(const std::shared_ptr<const ReadPlan>& plan, const batch::BatchRequest& request,
                 Done done);

 private:
  struct OpenGroup {
    std::shared_ptr<const ReadPlan> plan;
    std::size_t source = 0;
    order::ShardGroup group;                                           // In draws of that source.
    std::vector<std::shared_ptr<const shards::SelectedShard>> shards;  // Those opened so far.
    std::exception_ptr failure;
    Stopwatch since_use;

    [[nodiscard]] bool is_open() const { return shards.size() == group.shards.size(); }
  };
  struct Draw {
    std::size_t source = 0;
    std::int64_t number = 0;
  };
  struct Waiter {
    std::shared_ptr<const ReadPlan> plan;
    std::vector<std::shared_ptr<OpenGroup>> groups;
    std::vector<Draw> next;  // Where the client will go on in each source, after these groups.
    Done done;
  };
  struct Queued {
    std::weak_ptr<OpenGroup> group;  // Expires if the clients have moved on.
    std::size_t shard = 0;
  };
  enum class Urgency : std::uint8_t { now, ahead };

  std::shared_ptr<OpenGroup> group_at(const std::shared_ptr<const ReadPlan>& plan, Draw draw,
                                      Urgency urgency);
  void close_groups_before(const OpenGroup& current);
  void answer_waiters();
  void work(const std::stop_token& stop);

  std::mutex mutex_;
  std::condition_variable_any queued_;
  std::list<std::shared_ptr<OpenGroup>> groups_;  // The most recently used first.
  std::size_t most_sources_ = 1;                  // The lazy sources of the widest mix so far.
  std::list<Waiter> waiters_;
  std::deque<Queued> queue_;
  std::vector<std::jthread> threads_;
};

}  // namespace tarmill::loader::read
