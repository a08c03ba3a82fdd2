#pragma once

#include <mutex>

#include "common/shards/index.h"
#include "common/shards/shard_access.h"
#include "common/storage/spool.h"

namespace tarmill::shards {

/// A shard that cannot be read in place: compressed, printed by a command, or on a server that
/// ignores ranges. Reads are served from a plain copy in the cache, which is made when it is first
/// needed, and again if it is evicted or damaged. Without a cache, the copy is a temporary file.
class CopiedShard final : public storage::Object {
 public:
  CopiedShard(std::unique_ptr<storage::Object> origin, ShardAccess access);

  /// Call either `build_index` or `expect` before any read. Every later copy must
  /// agree with the index.
  [[nodiscard]] ShardIndex build_index();
  void expect(const ShardIndex& index);

  [[nodiscard]] const std::string& name() const override { return origin_->name(); }
  [[nodiscard]] storage::Identity identity() const override;
  void read(std::uint64_t offset, std::span<std::uint8_t> into,
            const std::stop_token& stop) const override;

 private:
  struct Copy {
    std::shared_ptr<const storage::Spool> bytes;
    ShardIndex index;
  };

  [[nodiscard]] Copy fetch(const storage::StorageOptions& options,
                           const std::stop_token& stop) const;
  [[nodiscard]] std::shared_ptr<const storage::Spool> fetch_again(
      const std::stop_token& stop) const;
  [[nodiscard]] Copy copy_into(storage::Cache& cache, const std::stop_token& stop) const;
  [[nodiscard]] Copy copy_to(File file, const storage::SpoolHooks& hooks,
                             const std::stop_token& stop) const;
  [[nodiscard]] std::uint64_t digest_of(const ShardIndex& index) const;
  [[nodiscard]] storage::CacheEntry entry_for(std::uint64_t digest) const;

  const std::unique_ptr<storage::Object> origin_;
  const ShardAccess access_;
  std::uint64_t size_ = 0;
  bool expects_all_members_ = true;
  std::uint64_t digest_ = 0;

  mutable std::mutex mutex_;
  mutable std::shared_ptr<const storage::Spool> temporary_;
};

/// `origin` as a plain tar that can be read at any offset, bypassing the cache. If need be it is
/// copied to a file with no name in `scratch`.
[[nodiscard]] std::shared_ptr<const storage::Object> as_plain_tar(
    std::shared_ptr<const storage::Object> origin, const Path& scratch);

}  // namespace tarmill::shards
