#pragma once

#include <atomic>
#include <cstdint>
#include <memory>

#include "common/shards/index.h"
#include "common/storage/cache.h"

namespace tarmill::shards {

/// A budget for the indexes of open shards. An index that does not fit is mapped from a file of the
/// cache, whose pages all processes of the machine share and the kernel can reclaim. Any thread may
/// use it.
class IndexMemory : public std::enable_shared_from_this<IndexMemory> {
 public:
  explicit IndexMemory(std::uint64_t budget) : budget_(budget) {}

  /// Counts `index` against the budget for as long as it lives, or maps it. It goes over the budget
  /// if there is no `cache`, or no room there. `shard` is the hash of its shard's identity.
  void admit(ShardIndex& index, std::uint64_t shard, storage::Cache* cache);

 private:
  [[nodiscard]] bool try_mapping(ShardIndex& index, std::uint64_t shard, storage::Cache& cache);

  const std::uint64_t budget_;
  std::atomic<std::uint64_t> private_bytes_ = 0;
  std::atomic<int> mappings_ = 0;
};

}  // namespace tarmill::shards
