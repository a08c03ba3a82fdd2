#include "common/shards/lazy_shards.h"

#include <exception>

namespace tarmill::shards {

std::shared_ptr<const SelectedShard> LazyShards::open(std::size_t shard,
                                                      const std::stop_token& stop) {
  std::unique_lock lock(mutex_);
  if (!opened_.wait(lock, stop, [&] { return !opening_.contains(shard); })) throw Cancelled();
  if (auto known = open_[shard].lock()) return known;
  opening_.insert(shard);
  lock.unlock();

  std::shared_ptr<const SelectedShard> opened;
  std::exception_ptr failure;
  try {
    // With `make_shared`, the weak pointer would keep the object's memory.
    opened = std::make_unique<const SelectedShard>(opener_(shard, stop));
  } catch (...) {
    failure = std::current_exception();
  }

  lock.lock();
  open_[shard] = opened;
  opening_.erase(shard);
  opened_.notify_all();
  if (failure) std::rethrow_exception(failure);
  return opened;
}

std::shared_ptr<const SelectedShard> LazyShards::find(std::size_t shard) {
  const std::scoped_lock lock(mutex_);
  return open_[shard].lock();
}

}  // namespace tarmill::shards
