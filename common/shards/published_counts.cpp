#include "common/shards/published_counts.h"

#include <algorithm>
#include <atomic>
#include <limits>
#include <map>

#include "common/base/hash.h"
#include "common/base/json.h"
#include "common/base/open_files.h"
#include "common/base/parallel.h"
#include "common/base/progress_bar.h"
#include "common/storage/location.h"
#include "common/storage/signed_url.h"

namespace tarmill::shards {
namespace {

using Counts = std::vector<std::int64_t>;

constexpr std::int64_t kNoCount = -1;
constexpr std::int64_t kMaxCount = std::numeric_limits<std::uint32_t>::max();
constexpr std::uint64_t kMaxCountFileBytes = 256'000'000;

// `Json` keeps its keys in order, so filling one with a key for each shard takes quadratic time.
using CountFile = nlohmann::json;

// Null if the file is absent.
CountFile read_count_file(const std::string& name, const storage::StorageOptions& storage) {
  const auto file = find_json_file(name, storage);
  if (!file) return {};
  CountFile json = CountFile::parse(storage::read_whole(*file, kMaxCountFileBytes), nullptr,
                                    /*allow_exceptions=*/false);
  if (json.is_object()) return json;
  throw DataError("{}: is not a JSON object. Copy it again, or set data.counts=false.",
                  file->name());
}

// open_clip also accepts a number that is written as a string.
std::int64_t count_in(const CountFile& file, const std::string& key) {
  if (!file.contains(key)) return kNoCount;
  const CountFile& value = file[key];
  const CountFile number =
      value.is_string() ? CountFile::parse(value.get<std::string>(), nullptr, false) : value;
  return number.is_number_unsigned() && number <= kMaxCount ? number.get<std::int64_t>() : kNoCount;
}

// Fills in what the `sizes.json` of each folder gives. Stops at the first shard that it lacks.
void read_sizes(const ShardNames& names, const ShardAccess& access, Counts& counts) {
  std::map<std::string, CountFile> by_folder;
  for (std::size_t i = 0; i < counts.size(); ++i) {
    if (counts[i] != kNoCount) continue;
    const std::string& shard = names.shards[i];
    const auto [sizes, is_new] = by_folder.try_emplace(storage::folder_of(shard));
    if (is_new)
      sizes->second = read_count_file(storage::name_in(sizes->first, "sizes.json"), access.storage);
    counts[i] = count_in(sizes->second, storage::filename_of(shard));
    if (counts[i] == kNoCount) return;
  }
}

std::int64_t successes_of(const std::string& shard, const ShardAccess& access) {
  const std::string filename = storage::filename_of(shard);
  const std::string stats = filename.substr(0, filename.rfind(".tar")) + "_stats.json";
  return count_in(
      read_count_file(storage::name_in(storage::folder_of(shard), stats), access.storage),
      "successes");
}

// Fills in what each shard's `_stats.json` gives. Soon stops if one is absent.
void read_stats(const ShardNames& names, const ShardAccess& access, Counts& counts) {
  constexpr int kRequestsInFlight = 64;
  const auto first = static_cast<std::size_t>(std::ranges::find(counts, kNoCount) - counts.begin());
  counts[first] = successes_of(names.shards[first], access);
  std::atomic<bool> lacks_one = counts[first] == kNoCount;
  if (lacks_one || counts.size() == 1) return;
  ProgressBar bar("reading counts", counts.size());
  for_each_in_parallel(counts.size(), affordable_transfers(kRequestsInFlight), [&](std::size_t i) {
    if (counts[i] == kNoCount && !lacks_one) counts[i] = successes_of(names.shards[i], access);
    if (counts[i] == kNoCount) lacks_one = true;
    bar.advance();
  });
}

bool has_all(const Counts& counts) { return std::ranges::count(counts, kNoCount) == 0; }

// Like `read_stats`, but remote files, which cost a request each, are read once on each machine.
// The cache's entry has the counts, and then their hash.
void read_stats_once(const ShardNames& names, const ShardAccess& access, Counts& counts) {
  storage::Cache* const cache =
      storage::is_local(names.shards.front()) ? nullptr : access.usable_cache();
  if (cache == nullptr) {
    read_stats(names, access, counts);
    return;
  }
  storage::CacheEntry entry{.kind = storage::CacheEntry::Kind::index, .variant = 1};
  for (const std::string& shard : names.shards)
    entry.object = hash_bytes(bytes_of(storage::without_signature(shard)), entry.object);
  const auto hash_of = [&](const Counts& values) {
    return static_cast<std::int64_t>(hash_bytes(bytes_of(std::span(values).first(counts.size()))));
  };

  Counts kept(counts.size() + 1);
  cache->claim(entry.object);
  if (const auto file = cache->find(entry)) {
    (void)file->read_up_to(
        0, {reinterpret_cast<std::uint8_t*>(kept.data()), std::span(kept).size_bytes()});
  }
  if (kept.back() == hash_of(kept)) {
    std::ranges::copy(std::span(kept).first(counts.size()), counts.begin());
    return;
  }
  read_stats(names, access, counts);
  if (!has_all(counts)) return;
  std::ranges::copy(counts, kept.begin());
  kept.back() = hash_of(kept);
  cache->keep(entry, bytes_of<std::int64_t>(kept));
}

}  // namespace

std::optional<Counts> published_counts(const ShardNames& names, const ShardAccess& access) {
  if (std::ranges::any_of(names.shards, storage::is_command)) return std::nullopt;
  Counts counts = names.lengths;
  counts.resize(names.shards.size(), kNoCount);
  std::ranges::replace_if(
      counts, [](std::int64_t count) { return count < 0 || count > kMaxCount; }, kNoCount);
  if (!has_all(counts)) read_sizes(names, access, counts);
  if (!has_all(counts)) read_stats_once(names, access, counts);
  return has_all(counts) ? std::optional(std::move(counts)) : std::nullopt;
}

bool seems_counted(const ShardNames& names, const ShardAccess& access) {
  ShardNames first{.shards = {names.shards.front()}};
  if (!names.lengths.empty()) first.lengths = {names.lengths.front()};
  try {
    return published_counts(first, {.storage = access.storage}).has_value();
  } catch (const DataError&) {
    return false;
  }
}

}  // namespace tarmill::shards
