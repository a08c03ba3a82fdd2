#pragma once

#include <atomic>
#include <cstdint>
#include <mutex>
#include <optional>
#include <stop_token>
#include <unordered_set>
#include <vector>

#include "common/base/clock.h"
#include "common/base/file.h"
#include "common/storage/lock_table.h"

namespace tarmill::storage {

/// Names a file of the cache. docs/formats.md says what each kind holds.
struct CacheEntry {
  enum class Kind : std::uint8_t { index, signature, ranges, copy, partial };

  Kind kind = Kind::index;
  std::uint64_t object = 0;  // The hash of the identity of the object that the file was made from.
  std::uint64_t variant = 0;
};

/// The files of a cache, and the locks and claims by which processes share it. The kernel drops
/// both with their process, so nothing has to be cleaned up after a kill -9.
///
/// The folder may be deleted at any time, and its file system may have no locks. Then processes may
/// do the same work twice, but threads still exclude each other, and no byte can be wrong.
class CacheFolder {
 public:
  /// A lock is held until it is destroyed. It must not outlive the folder.
  struct Lock {
    std::shared_ptr<void> among_threads;
    File among_processes;
  };
  enum class Sharing : std::uint8_t { alone, shared };

  struct EntryInfo {
    CacheEntry entry;
    FileStatus status;
    std::uint64_t allocated = 0;  // Bytes on disk: less than the file's size while it has holes.
  };

  /// Creates the folder if need be. Throws `IoError` if it cannot be written.
  explicit CacheFolder(Path root);
  CacheFolder(const CacheFolder&) = delete;
  CacheFolder& operator=(const CacheFolder&) = delete;
  ~CacheFolder();

  [[nodiscard]] const Path& root() const { return root_; }
  /// Whether locks exclude other processes too.
  [[nodiscard]] bool has_locks() const { return has_locks_; }
  [[nodiscard]] std::uint64_t owner_id() const { return owner_id_; }
  [[nodiscard]] std::uint64_t free_bytes() const;

  [[nodiscard]] Path path_of(const CacheEntry& entry) const;
  /// Opens `path`, which is in one of the cache's folders, and creates it if need be.
  [[nodiscard]] static File create(const Path& path);
  /// Lists the cache's entries, and ignores files with any other name.
  [[nodiscard]] std::vector<EntryInfo> entries() const;

  /// Takes the lock `name`, which is any number. Empty if others still hold it after `seconds`.
  [[nodiscard]] std::optional<Lock> lock(std::uint64_t name, double seconds,
                                         const std::stop_token& stop = {},
                                         Sharing sharing = Sharing::alone) const;

  /// Records that this process uses the entries of `object`, for as long as it lives.
  void claim(std::uint64_t object) const;
  /// Shows that this process lives, and records its claims again if they were deleted. It is cheap
  /// enough to call for every read.
  void refresh_claims() const;
  /// The objects that any live process has claimed.
  [[nodiscard]] std::unordered_set<std::uint64_t> claimed() const;

  /// The cache's total size as a process last noted it; empty if none has. Callers share it under a
  /// lock of their choosing.
  [[nodiscard]] std::optional<std::uint64_t> noted_total() const;
  void note_total(std::uint64_t total) const;

 private:
  void record_claims() const;
  [[nodiscard]] bool is_owner_dead(std::uint64_t owner_id, const File& claims) const;

  const Path root_;
  const Path ledger_;
  const std::uint64_t owner_id_;  // Names our claims file, and the lock that shows we are alive.
  const bool has_locks_;
  const Stopwatch age_;
  mutable std::atomic<double> next_refresh_ = 0;  // A value of `age_`.
  mutable LockTable thread_locks_;

  mutable std::mutex claims_mutex_;
  mutable std::optional<File> alive_;
  mutable std::optional<File> claims_file_;
  mutable std::unordered_set<std::uint64_t> claims_;
};

}  // namespace tarmill::storage
