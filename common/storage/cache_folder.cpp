#include "common/storage/cache_folder.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include <algorithm>
#include <array>

#include "common/base/random.h"
#include "common/base/text.h"

namespace tarmill::storage {
namespace {

constexpr std::string_view kEntriesFolder = "entries-1";
constexpr std::string_view kClaimsFolder = "claims-1";
constexpr std::string_view kClaimsExtension = ".claims";
constexpr std::array<std::string_view, 5> kEntryExtensions{".idx", ".signature", ".ranges", ".copy",
                                                           ".partial"};
constexpr std::size_t kHashDigits = 16;

// Runs `action` in `folder`. An `rm -r` may take the folder away again as soon as it is made.
template <class Action>
auto in_folder(const Path& folder, const Action& action) {
  constexpr int kMaxTries = 20;
  for (int tries = 1;; ++tries) {
    try {
      if (tries > 1) make_folders(folder);
      return action();
    } catch (const IoError&) {
      if (tries == kMaxTries) throw;
    }
  }
}

enum class LockResult : std::uint8_t { taken, busy, unsupported };

// Each lock is one byte of the ledger, far beyond its end.
LockResult lock_byte(const File& ledger, std::uint64_t name, CacheFolder::Sharing sharing) {
  flock range{
      .l_type = static_cast<short>(sharing == CacheFolder::Sharing::alone ? F_WRLCK : F_RDLCK),
      .l_whence = SEEK_SET,
      .l_start = static_cast<off_t>((name >> 2U) | (1ULL << 32U)),
      .l_len = 1};
  if (fcntl(ledger.descriptor(), F_OFD_SETLK, &range) == 0) return LockResult::taken;
  return errno == EAGAIN || errno == EACCES ? LockResult::busy : LockResult::unsupported;
}

Path claims_path(const Path& root, std::uint64_t owner_id) {
  return root / kClaimsFolder / (format_hash(owner_id) + std::string(kClaimsExtension));
}

// Parses a file name of the form OBJECT-VARIANT.KIND; empty for any other.
std::optional<CacheEntry> entry_named(std::string_view name) {
  if (name.size() <= 2 * kHashDigits + 1 || name[kHashDigits] != '-') return std::nullopt;
  const auto object = parse_hash(name.substr(0, kHashDigits));
  const auto variant = parse_hash(name.substr(kHashDigits + 1, kHashDigits));
  const auto* const extension =
      std::ranges::find(kEntryExtensions, name.substr(2 * kHashDigits + 1));
  if (!object || !variant || extension == kEntryExtensions.end()) return std::nullopt;
  return CacheEntry{.kind = static_cast<CacheEntry::Kind>(extension - kEntryExtensions.begin()),
                    .object = *object,
                    .variant = *variant};
}

}  // namespace

CacheFolder::CacheFolder(Path root)
    : root_(std::move(root)),
      ledger_(root_ / kClaimsFolder / "ledger"),
      owner_id_(unique_number()),
      has_locks_(lock_byte(create(ledger_), owner_id_, Sharing::alone) != LockResult::unsupported) {
  record_claims();
}

CacheFolder::~CacheFolder() { unlink(claims_path(root_, owner_id_).c_str()); }

std::uint64_t CacheFolder::free_bytes() const {
  const File ledger = create(ledger_);
  struct statvfs disk{};
  if (fstatvfs(ledger.descriptor(), &disk) != 0) throw_io_error(root_, "measure the free space");
  return disk.f_bavail * disk.f_frsize;
}

File CacheFolder::create(const Path& path) {
  return in_folder(path.parent_path(), [&] { return File(path, O_RDWR | O_CREAT | O_NOFOLLOW); });
}

Path CacheFolder::path_of(const CacheEntry& entry) const {
  return root_ / kEntriesFolder /
         fmt::format("{}-{}{}", format_hash(entry.object), format_hash(entry.variant),
                     kEntryExtensions.at(static_cast<std::size_t>(entry.kind)));
}

std::vector<CacheFolder::EntryInfo> CacheFolder::entries() const {
  const Path folder = root_ / kEntriesFolder;
  std::vector<EntryInfo> found;
  for (const Path& path : in_folder(folder, [&] { return list_folder(folder); })) {
    struct stat status{};
    const auto entry = entry_named(path.filename().native());
    if (!entry || lstat(path.c_str(), &status) != 0 || !S_ISREG(status.st_mode)) continue;
    found.push_back({.entry = *entry,
                     .status = FileStatus::of(status),
                     .allocated = static_cast<std::uint64_t>(status.st_blocks) * 512});
  }
  return found;
}

std::optional<CacheFolder::Lock> CacheFolder::lock(std::uint64_t name, double seconds,
                                                   const std::stop_token& stop,
                                                   Sharing sharing) const {
  constexpr double kLongestPause = 0.05;
  for (const Stopwatch waited;;) {
    if (auto among_threads = thread_locks_.try_lock(name, sharing == Sharing::shared)) {
      File ledger = create(ledger_);
      if (lock_byte(ledger, name, sharing) != LockResult::busy)
        return Lock{.among_threads = std::move(among_threads),
                    .among_processes = std::move(ledger)};
    }
    if (waited.seconds() >= seconds) return std::nullopt;
    if (!sleep_for(std::min(0.0002 + waited.seconds() / 4, kLongestPause), stop)) throw Cancelled();
  }
}

// The lock comes first, or another process would take the new file for a dead owner's.
void CacheFolder::record_claims() const {
  alive_.reset();
  lock_byte(alive_.emplace(create(ledger_)), owner_id_, Sharing::alone);
  const std::vector objects(claims_.begin(), claims_.end());
  claims_file_.emplace(create(claims_path(root_, owner_id_)))
      .write(bytes_of<std::uint64_t>(objects));
}

void CacheFolder::claim(std::uint64_t object) const {
  const std::scoped_lock guard(claims_mutex_);
  if (claims_.insert(object).second && claims_file_)
    claims_file_->write(bytes_of<std::uint64_t>({&object, 1}));
}

void CacheFolder::refresh_claims() const {
  constexpr double kEverySeconds = 1;
  const double now = age_.seconds();
  if (now < next_refresh_) return;
  next_refresh_ = now + kEverySeconds;
  const std::scoped_lock guard(claims_mutex_);
  if (utimensat(AT_FDCWD, claims_path(root_, owner_id_).c_str(), nullptr, 0) != 0) record_claims();
}

// Without locks, only its last refresh tells whether an owner lives.
bool CacheFolder::is_owner_dead(std::uint64_t owner_id, const File& claims) const {
  constexpr std::chrono::minutes kLongestSilence(10);
  if (has_locks_) return lock(owner_id, 0).has_value();
  const std::chrono::nanoseconds refreshed(claims.status().modified_ns);
  return std::chrono::system_clock::now().time_since_epoch() - refreshed > kLongestSilence;
}

std::unordered_set<std::uint64_t> CacheFolder::claimed() const {
  std::unique_lock guard(claims_mutex_);
  std::unordered_set objects = claims_;
  guard.unlock();
  const Path folder = root_ / kClaimsFolder;
  for (const Path& path : in_folder(folder, [&] { return list_folder(folder); })) {
    const auto owner_id = parse_hash(path.stem().native());
    if (!owner_id || owner_id == owner_id_ || path.extension() != kClaimsExtension) continue;
    try {
      const File claims = File::for_reading(path);
      if (is_owner_dead(*owner_id, claims)) {
        unlink(path.c_str());
        continue;
      }
      const Bytes bytes = claims.read_all(1ULL << 30U);
      ByteReader reader(bytes);
      for (std::size_t left = bytes.size() / 8; left > 0; --left) {
        objects.insert(reader.get<std::uint64_t>());
      }
    } catch (const Error&) {
      continue;  // The file's owner has just exited.
    }
  }
  return objects;
}

std::optional<std::uint64_t> CacheFolder::noted_total() const {
  std::array<std::uint8_t, sizeof(std::uint64_t)> bytes{};
  if (create(ledger_).read_up_to(0, bytes).size() < bytes.size()) return std::nullopt;
  return ByteReader(bytes).get<std::uint64_t>();
}

void CacheFolder::note_total(std::uint64_t total) const {
  create(ledger_).write_at(0, bytes_of<std::uint64_t>({&total, 1}));
}

}  // namespace tarmill::storage
