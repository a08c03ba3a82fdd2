#pragma once

#include <cstdint>
#include <memory>
#include <mutex>
#include <unordered_map>

namespace tarmill::storage {

/// Numbered locks between the threads of one process. The table must outlive its locks.
class LockTable {
 public:
  /// The lock is held until the result is destroyed, on any thread. Null if others hold it.
  [[nodiscard]] std::shared_ptr<void> try_lock(std::uint64_t name, bool is_shared) {
    std::unique_lock guard(mutex_);
    Holders& holders = held_[name];
    if (holders.count > 0 && !(is_shared && holders.are_sharing)) return nullptr;
    holders = {.count = holders.count + 1, .are_sharing = is_shared};
    guard.unlock();
    return {this, [name](LockTable* table) { table->unlock(name); }};
  }

 private:
  struct Holders {
    int count = 0;
    bool are_sharing = false;
  };

  void unlock(std::uint64_t name) {
    const std::scoped_lock guard(mutex_);
    if (--held_[name].count == 0) held_.erase(name);
  }

  std::mutex mutex_;
  std::unordered_map<std::uint64_t, Holders> held_;
};

}  // namespace tarmill::storage
