#include "common/shards/copied_shard.h"

#include <array>
#include <atomic>
#include <limits>

#include "common/base/hash.h"
#include "common/base/text.h"
#include "common/shards/index_file.h"
#include "common/shards/index_store.h"
#include "common/shards/scan.h"
#include "common/shards/tar_reader.h"
#include "common/storage/decompress.h"
#include "common/storage/location.h"
#include "common/storage/retry.h"

namespace tarmill::shards {
namespace {

constexpr std::uint64_t kCopyingLock = 4;

class NoRoom : public DataError {
  using DataError::DataError;
};

storage::SpoolHooks tar_hooks(const std::string& name) {
  return {.check_start = [name](ByteView start) { require_tar_start(name, start); }};
}

// Runs `action`, with retries if `origin` is a command. An HTTP stream retries by itself, but a
// command must be run again from the start.
template <class Action>
auto retry_if_command(const storage::Object& origin, const storage::StorageOptions& options,
                      const std::stop_token& stop, const Action& action) {
  return storage::is_command(origin.name())
             ? storage::with_retries<storage::NotFound>(options, stop, action)
             : action();
}

}  // namespace

CopiedShard::CopiedShard(std::unique_ptr<storage::Object> origin, ShardAccess access)
    : origin_(std::move(origin)), access_(std::move(access)) {}

ShardIndex CopiedShard::build_index() {
  ShardIndex index = build_index_once(*origin_, access_, [&] {
    Copy copy = fetch(access_.storage.for_first_contact(), access_.storage.stop);
    if (access_.usable_cache() == nullptr) temporary_ = copy.bytes;
    return std::move(copy.index);
  });
  expect(index);
  return index;
}

void CopiedShard::expect(const ShardIndex& index) {
  size_ = index.signature.size;
  expects_all_members_ = index.lists_all_members;
  digest_ = digest_of(index);
}

// A hash of as much of `index` as the expected index lists.
std::uint64_t CopiedShard::digest_of(const ShardIndex& index) const {
  if (!expects_all_members_) return narrow_digest(index);
  std::uint64_t digest =
      hash_bytes(bytes_of(index.keys.view()), index.signature.probe + index.signature.size);
  for (const MemberRecord& member : index.members) {
    const std::array facts{member.offset, member.checksum};
    digest = hash_bytes(bytes_of<std::uint64_t>(facts), digest);
  }
  return digest;
}

storage::Identity CopiedShard::identity() const {
  storage::Identity identity = origin_->identity();
  identity.size = size_;
  return identity;
}

void CopiedShard::read(std::uint64_t offset, std::span<std::uint8_t> into,
                       const std::stop_token& stop) const {
  storage::Cache* const cache = access_.usable_cache();
  if (cache == nullptr) {
    std::unique_lock lock(mutex_);
    if (!temporary_) temporary_ = fetch_again(stop);
    lock.unlock();
    temporary_->read(offset, into, stop);
    return;
  }
  const auto try_cached = [&] {
    auto file = cache->find(entry_for(digest_));
    return file && storage::Spool(*origin_, *std::move(file), size_).try_read(offset, into);
  };
  if (try_cached()) return;
  const auto lock = lock_shard(*origin_, *cache->folder(), stop);
  if (!try_cached()) fetch_again(stop)->read(offset, into, stop);
}

std::shared_ptr<const storage::Spool> CopiedShard::fetch_again(const std::stop_token& stop) const {
  const Copy copy = fetch(access_.storage, stop);
  if (digest_of(copy.index) == digest_) return copy.bytes;
  if (storage::Cache* const cache = access_.usable_cache()) {
    cache->remove(cached_index_entry(*origin_, access_.fields));
  }
  throw DataError(
      "{}: has changed since it was indexed. If shardtool index made its index, run that again; "
      "then run the same command.",
      name());
}

CopiedShard::Copy CopiedShard::fetch(const storage::StorageOptions& options,
                                     const std::stop_token& stop) const {
  // Copies that are under way cannot be evicted, so in a small cache they must take turns.
  static std::atomic<bool> crowded = false;
  return retry_if_command(*origin_, options, stop, [&] {
    storage::Cache* const cache = access_.usable_cache();
    if (cache == nullptr) return copy_to(scratch_file(), tar_hooks(name()), stop);
    for (bool alone = crowded;; crowded = alone = true) {
      const auto turn = cache->folder()->lock(
          kCopyingLock, std::numeric_limits<double>::infinity(), stop,
          alone ? storage::CacheFolder::Sharing::alone : storage::CacheFolder::Sharing::shared);
      try {
        return copy_into(*cache, stop);
      } catch (const NoRoom&) {
        if (alone) throw;
      }
    }
  });
}

// The copy gets its final name only once all of it has been scanned.
CopiedShard::Copy CopiedShard::copy_into(storage::Cache& cache, const std::stop_token& stop) const {
  const storage::CacheEntry partial{.kind = storage::CacheEntry::Kind::partial,
                                    .object = origin_->identity().hash()};
  const auto admit = [&](std::uint64_t size) {
    if (auto file = cache.admit(partial, size)) return *std::move(file);
    throw NoRoom(
        "{}: has to be unpacked into the cache, and does not fit in its {}. Raise "
        "data.cache_size, or use smaller shards.",
        name(), format_bytes(cache.limit()));
  };
  std::uint64_t reserved = 0;
  storage::SpoolHooks hooks = tar_hooks(name());
  hooks.reserve = [&](std::uint64_t needed) {
    if (needed <= reserved) return;
    reserved = needed + reserved / 8;
    if (!cache.admit(partial, reserved)) admit(reserved = needed);
  };
  cache.remove(partial);
  try {
    Copy copy = copy_to(admit(0), hooks, stop);
    cache.rename(partial, entry_for(digest_of(copy.index)));
    return copy;
  } catch (...) {
    cache.remove(partial);
    throw;
  }
}

CopiedShard::Copy CopiedShard::copy_to(File file, const storage::SpoolHooks& hooks,
                                       const std::stop_token& stop) const {
  const auto bytes = std::make_shared<const storage::Spool>(*origin_, std::move(file), hooks, stop);
  return {.bytes = bytes,
          .index = scan_shard(*bytes, {.depth = ScanDepth::checksums, .fields = access_.fields})};
}

storage::CacheEntry CopiedShard::entry_for(std::uint64_t digest) const {
  return {.kind = storage::CacheEntry::Kind::copy,
          .object = origin_->identity().hash(),
          .variant = digest};
}

std::shared_ptr<const storage::Object> as_plain_tar(std::shared_ptr<const storage::Object> origin,
                                                    const Path& scratch) {
  // `has_ranges` is asked again after the read, because only a read shows that a
  // server ignores ranges.
  if (origin->has_ranges() && !storage::is_compressed(storage::read_start(*origin, 16)) &&
      origin->has_ranges()) {
    return origin;
  }
  return retry_if_command(*origin, storage::StorageOptions().for_first_contact(), {}, [&] {
    return std::make_shared<const storage::Spool>(*origin, scratch_file(scratch),
                                                  tar_hooks(origin->name()), std::stop_token());
  });
}

}  // namespace tarmill::shards
