#pragma once

#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "common/base/file.h"
#include "common/shards/index.h"
#include "common/shards/shard_access.h"

/// Indexes that `shardtool` prepared, and those that were built on first use and cached.
namespace tarmill::shards {

inline constexpr std::string_view kIndexExtension = ".idx";
inline constexpr std::string_view kValuesExtension = ".values";
inline constexpr std::string_view kOriginsExtension = ".origins";

/// The shard's file name and `extension`, in `folder` or else beside the shard. Empty for a command
/// that names no tar, and for any command without a `folder`.
[[nodiscard]] std::optional<std::string> name_beside(const std::string& shard,
                                                     std::string_view extension,
                                                     const std::optional<std::string>& folder = {});
/// Where such a file is looked for, in order.
[[nodiscard]] std::vector<std::string> places_beside(const std::string& shard,
                                                     std::string_view extension,
                                                     const ShardAccess& access);

[[nodiscard]] inline Path index_beside(Path shard) { return shard += kIndexExtension; }

/// Opens a file of indexes, through the cache if it is remote. Null if it is absent.
[[nodiscard]] std::unique_ptr<storage::Object> find_index_file(const std::string& name,
                                                               const ShardAccess& access);

/// Throws `DataError` if a file at `path` is some other program's, and so must not be replaced.
void require_replaceable_index(const Path& path);

/// An index that was loaded from an `.idx` file.
struct PreparedIndex {
  std::string name;
  std::int64_t modified_ns = 0;
  ShardIndex index;
  std::unique_ptr<storage::Object> file;  // Kept open only for its seek tables.
};

/// Is told why an index file is not used.
using IndexComplaint = std::function<void(const std::string& index, std::string_view why)>;

/// Warns that the index is not used, with the cure.
void warn_index_not_used(const std::string& index, std::string_view why);

/// The first index, in `access.indexes` or beside the shard, that is sound, is for the chosen
/// fields and has the `signature`, if that is known. Empty if there is none. Other index files are
/// left as they are.
[[nodiscard]] std::optional<PreparedIndex> find_prepared_index(
    const std::string& shard, const std::optional<ShardSignature>& signature,
    const ShardAccess& access, const IndexComplaint& complain = warn_index_not_used);

/// The cache's entry for the index of `shard`. A shard that changes gets a different entry.
[[nodiscard]] storage::CacheEntry cached_index_entry(const storage::Object& shard,
                                                     const Fields& fields);
/// `signature` is empty if the shard cannot be read in place. The index is not held to it.
[[nodiscard]] std::optional<ShardIndex> find_cached_index(
    const storage::Object& shard, const std::optional<ShardSignature>& signature,
    const ShardAccess& access);

/// Calls `build` and caches the result, unless another thread or process does so first.
[[nodiscard]] ShardIndex build_index_once(const storage::Object& shard, const ShardAccess& access,
                                          const std::function<ShardIndex()>& build);

/// Waits for the lock of the cache's `object`, and says now and then that it waits for `what`.
[[nodiscard]] storage::CacheFolder::Lock lock_in_cache(std::uint64_t object, std::string_view what,
                                                       const storage::CacheFolder& folder,
                                                       const std::stop_token& stop);
/// Waits until nobody else is fetching or indexing `shard`.
[[nodiscard]] storage::CacheFolder::Lock lock_shard(const storage::Object& shard,
                                                    const storage::CacheFolder& folder,
                                                    const std::stop_token& stop);

}  // namespace tarmill::shards
