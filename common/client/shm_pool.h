#pragma once

#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <vector>

#include "common/protocol/messages.h"

namespace tarmill::client {

/// The shared memory that a client offers to one loader. One thread calls the pool, and any thread
/// may release a batch.
class ShmPool {
 public:
  /// Reserves memory for the reply to request `id`; empty if the pixels must use the socket. If
  /// `sample_bytes` is 0, the images are assumed to be as large as those of the last batch.
  [[nodiscard]] std::optional<protocol::ShmHandle> acquire(std::uint64_t id, int count,
                                                           std::size_t sample_bytes);

  /// Decodes a reply. If its pixels are in shared memory, that memory returns to the pool when the
  /// batch releases it, unless the process has forked meanwhile.
  [[nodiscard]] protocol::Reply decode(const std::vector<protocol::Frame>& frames);

  /// Drops the memory of all open requests. It is never reused: the loader may yet write to it.
  void abandon_all() { in_use_.clear(); }

 private:
  struct FreeList {
    std::mutex mutex;
    std::vector<std::shared_ptr<protocol::SharedMemory>> blocks;
  };

  std::size_t sample_bytes_ = 0;
  std::map<std::uint64_t, std::shared_ptr<protocol::SharedMemory>> in_use_;  // By request id.
  std::shared_ptr<FreeList> free_ = std::make_shared<FreeList>();
};

}  // namespace tarmill::client
