#include "common/storage/cache.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cstdio>

#include "common/base/log.h"
#include "common/base/system.h"
#include "common/base/text.h"

namespace tarmill::storage {
namespace {

using Kind = CacheEntry::Kind;

constexpr std::uint64_t kLedgerLock = 0;
constexpr double kRecountSeconds = 60;

/// How much an entry is worth keeping. The lowest is evicted first.
enum class Worth : std::uint8_t { abandoned, unused_bytes, unused_index, bytes_in_use, kept };

bool holds_bytes(Kind kind) { return kind != Kind::index && kind != Kind::signature; }

// The worth of `entry` when room is needed for an entry of the kind `incoming`.
Worth worth_of(const CacheEntry& entry, Kind incoming, bool is_claimed, const CacheFolder& folder) {
  if (entry.kind == Kind::partial) {
    if (folder.has_locks()) return folder.lock(entry.object, 0) ? Worth::abandoned : Worth::kept;
    // Without locks we cannot make another process wait for its turn, so its copy counts as done.
    if (entry.variant == folder.owner_id()) return Worth::kept;
  }
  if (!is_claimed) return holds_bytes(entry.kind) ? Worth::unused_bytes : Worth::unused_index;
  // Ranges can be read from their origin, but a shard without ranges is unreadable
  // without its copy.
  return holds_bytes(entry.kind) && incoming != Kind::ranges ? Worth::bytes_in_use : Worth::kept;
}

std::uint64_t total_of(const std::vector<CacheFolder::EntryInfo>& entries) {
  std::uint64_t total = 0;
  for (const auto& found : entries) total += found.status.size;
  return total;
}

}  // namespace

std::optional<Path> default_cache_folder() {
  if (const auto root = environment("XDG_CACHE_HOME")) return Path(*root) / "tarmill";
  if (const auto home = environment("HOME")) return Path(*home) / ".cache/tarmill";
  return std::nullopt;
}

Cache::Cache(Path root, std::optional<std::uint64_t> limit)
    : root_(std::move(root)), limit_(limit) {}

const CacheFolder* Cache::folder() {
  std::call_once(opened_, [&] {
    try {
      folder_ = std::make_unique<CacheFolder>(root_);
    } catch (const IoError& failure) {
      warn(failure);
    }
  });
  return folder_.get();
}

std::uint64_t Cache::limit() {
  const std::scoped_lock lock(mutex_);
  if (!limit_) {
    // What the cache holds counts as free, or the limit would shrink as it fills.
    std::uint64_t free = folder_->free_bytes();
    for (const auto& found : folder_->entries()) free += found.allocated;
    limit_ = free / 2;
  }
  return *limit_;
}

// Without locks, several processes may copy one shard at once, so each needs its own partial file.
Path Cache::path_of(CacheEntry entry) const {
  if (entry.kind == Kind::partial && !folder_->has_locks()) entry.variant = folder_->owner_id();
  return folder_->path_of(entry);
}

std::optional<File> Cache::find(const CacheEntry& entry) {
  try {
    folder_->refresh_claims();
  } catch (const IoError& failure) {
    warn(failure);
  }
  Path path = path_of(entry);
  Descriptor found(open(path.c_str(), O_RDWR | O_NOFOLLOW | O_CLOEXEC));
  if (found.get() < 0) return std::nullopt;
  futimens(found.get(), nullptr);
  // The kernel's readahead would fill the holes between ranges with pages of zeros.
  if (entry.kind == Kind::ranges) posix_fadvise(found.get(), 0, 0, POSIX_FADV_RANDOM);
  return File(std::move(path), std::move(found));
}

std::optional<File> Cache::admit(const CacheEntry& entry, std::uint64_t size) {
  const std::uint64_t capacity = limit();
  const std::scoped_lock lock(mutex_);
  const bool optional = entry.kind == Kind::ranges;
  if (since_refused_.seconds() > kRecountSeconds) smallest_refused_ = UINT64_MAX;
  if (size > capacity || (optional && size >= smallest_refused_)) return std::nullopt;

  // The wait is limited, because a frozen process may hold the lock.
  const auto ledger = folder_->lock(kLedgerLock, optional ? 2 : 60);
  auto file = find(entry);
  const std::uint64_t old_size = file ? file->status().size : 0;
  if (file && old_size >= size) return file;
  const auto total = ledger ? make_room(entry, size - old_size) : std::nullopt;
  if (!total) {
    if (optional) smallest_refused_ = size;
    since_refused_.restart();
    return std::nullopt;
  }
  // The total is noted first, so a kill can only leave it too high, which leads to a recount.
  folder_->note_total(*total + size - old_size);
  if (!file) file = CacheFolder::create(path_of(entry));
  file->resize(size);
  return file;
}

// Evicts entries until `bytes` more fit. Returns an upper bound on what the cache then holds, or
// nothing if they cannot fit.
std::optional<std::uint64_t> Cache::make_room(const CacheEntry& entry, std::uint64_t bytes) {
  const std::uint64_t allowed = limit_.value_or(0) - bytes;
  const auto noted = folder_->noted_total();
  // Without locks, one process may overwrite the total that another has just noted.
  const bool is_reliable =
      since_counted_ && (folder_->has_locks() || since_counted_->seconds() < kRecountSeconds);
  if (is_reliable && noted && *noted <= allowed) return noted;
  since_counted_.emplace();

  const auto entries = folder_->entries();
  std::uint64_t total = total_of(entries);
  folder_->note_total(total);
  const auto claimed = folder_->claimed();
  if (total <= allowed) return total;

  std::vector<std::pair<Worth, const CacheFolder::EntryInfo*>> victims;
  std::uint64_t must_stay = total;
  for (const auto& found : entries) {
    const Worth worth =
        worth_of(found.entry, entry.kind, claimed.contains(found.entry.object), *folder_);
    if (worth == Worth::kept || folder_->path_of(found.entry) == path_of(entry)) continue;
    victims.emplace_back(worth, &found);
    must_stay -= found.status.size;
  }
  if (must_stay > allowed) return std::nullopt;
  std::ranges::sort(victims, {}, [](const auto& victim) {
    return std::pair(victim.first, victim.second->status.modified_ns);
  });
  for (const auto& [worth, found] : victims) {
    if (total > allowed && unlink(folder_->path_of(found->entry).c_str()) == 0) {
      total -= found->status.size;
    }
  }
  return total <= allowed ? std::optional(total) : std::nullopt;
}

void Cache::claim(std::uint64_t object) {
  try {
    folder_->claim(object);
  } catch (const IoError& failure) {
    warn(failure);
  }
}

void Cache::keep(const CacheEntry& entry, std::span<const ByteView> parts) {
  std::uint64_t size = 0;
  for (const ByteView part : parts) size += part.size();
  try {
    const auto file = admit(entry, size);
    if (!file)
      throw IoError("{}: has no room for an index. Raise data.cache_size.", root_.string());
    for (const ByteView part : parts) file->write(part);
    file->resize(size);
  } catch (const IoError& failure) {
    warn(failure);
  }
}

void Cache::rename(const CacheEntry& from, const CacheEntry& to) {
  // Without the lock, a recount could miss both names and come out too low.
  const auto ledger = folder_->lock(kLedgerLock, 60);
  if (std::rename(path_of(from).c_str(), path_of(to).c_str()) != 0 && errno != ENOENT)
    throw_io_error(path_of(to), "create");
}

void Cache::remove(const CacheEntry& entry) { unlink(path_of(entry).c_str()); }

void Cache::warn(const IoError& failure) {
  if (warned_.test_and_set()) return;
  log::warning("not all can be cached, so some work will be repeated: {}", failure.what());
}

}  // namespace tarmill::storage
