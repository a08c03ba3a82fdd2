#pragma once

#include <atomic>
#include <memory>
#include <mutex>
#include <optional>

#include "common/base/clock.h"
#include "common/storage/cache_folder.h"

namespace tarmill::storage {

/// `$XDG_CACHE_HOME/tarmill` or `~/.cache/tarmill`; empty for a user with no home.
[[nodiscard]] std::optional<Path> default_cache_folder();

/// A folder of bounded size that any number of threads and processes share. Room is reserved by
/// giving a file its final length, so the folder itself records what is in use, even after a
/// process is killed.
///
/// A full cache first evicts what no live process uses. Then it stops admitting ranges: under a
/// shuffle, replacing the least recently used would hit far less often than keeping what is there.
class Cache {
 public:
  /// Without a `limit`, the cache may take half of the free space. Touches nothing
  /// until it is used.
  Cache(Path root, std::optional<std::uint64_t> limit);

  /// The cache's folder; null, after one warning, if it cannot be written. The methods below
  /// require a folder.
  [[nodiscard]] const CacheFolder* folder();
  [[nodiscard]] std::uint64_t limit();

  /// Protects the entries of `object` from being evicted as unused, while this process lives.
  void claim(std::uint64_t object);

  /// Opens `entry` for reading and writing, and marks it as just used. Empty if it is absent.
  [[nodiscard]] std::optional<File> find(const CacheEntry& entry);

  /// Creates `entry`, or lengthens it, to `size` bytes. Empty if there is no room.
  /// Throws `IoError`.
  [[nodiscard]] std::optional<File> admit(const CacheEntry& entry, std::uint64_t size);

  /// Stores a small entry whole, or warns once. The write may be torn, so the entry needs
  /// its own checksum.
  void keep(const CacheEntry& entry, ByteView bytes) { keep(entry, std::span(&bytes, 1)); }
  /// The same for an entry that lies in several `parts`.
  void keep(const CacheEntry& entry, std::span<const ByteView> parts);

  /// An entry that was deleted meanwhile is no error: it can be fetched again.
  void rename(const CacheEntry& from, const CacheEntry& to);
  void remove(const CacheEntry& entry);

  /// Warns, once, that something could not be cached.
  void warn(const IoError& failure);

 private:
  [[nodiscard]] Path path_of(CacheEntry entry) const;
  [[nodiscard]] std::optional<std::uint64_t> make_room(const CacheEntry& entry,
                                                       std::uint64_t bytes);

  const Path root_;
  std::once_flag opened_;
  std::unique_ptr<CacheFolder> folder_;
  std::optional<std::uint64_t> limit_;
  std::atomic_flag warned_;

  std::mutex mutex_;
  std::optional<Stopwatch> since_counted_;
  /// The smallest `ranges` entry that lately found no room.
  std::uint64_t smallest_refused_ = UINT64_MAX;
  Stopwatch since_refused_;
};

}  // namespace tarmill::storage
