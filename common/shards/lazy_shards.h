#pragma once

#include <condition_variable>
#include <functional>
#include <memory>
#include <mutex>
#include <set>
#include <stop_token>
#include <vector>

#include "common/shards/selected_shard.h"

namespace tarmill::shards {

/// Shards that are open only while somebody holds them. Any thread may use this object.
class LazyShards {
 public:
  using Opener = std::function<SelectedShard(std::size_t shard, const std::stop_token& stop)>;

  LazyShards(std::size_t count, Opener open) : opener_(std::move(open)), open_(count) {}

  /// Returns the shard, and opens it unless it is open or another thread is opening it.
  [[nodiscard]] std::shared_ptr<const SelectedShard> open(std::size_t shard,
                                                          const std::stop_token& stop);
  /// Never waits. Null unless the shard is open.
  [[nodiscard]] std::shared_ptr<const SelectedShard> find(std::size_t shard);

 private:
  const Opener opener_;
  std::mutex mutex_;
  std::condition_variable_any opened_;
  std::vector<std::weak_ptr<const SelectedShard>> open_;
  std::set<std::size_t> opening_;
};

}  // namespace tarmill::shards
