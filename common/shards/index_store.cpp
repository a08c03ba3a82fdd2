#include "common/shards/index_store.h"

#include <algorithm>
#include <atomic>

#include "common/base/atomic_file.h"
#include "common/base/hash.h"
#include "common/base/log.h"
#include "common/base/system.h"
#include "common/base/text.h"
#include "common/shards/scan.h"

namespace tarmill {
namespace {

struct StoredIndex {
  Path path;
  ShardIndex index;
  std::int64_t written_ns = 0;
};

void warn_not_used(const Path& path, std::string_view why) {
  log::warning("{}: not used, because {}. To renew it, run shardtool index on its shard.",
               path.string(), why);
}

// Throws `DataError` if the index is damaged or is another shard's.
StoredIndex load_matching(const Path& path, const ShardSignature& signature) {
  const auto file = open_object(path);
  StoredIndex stored{
      .path = path, .index = read_index(*file), .written_ns = file->identity().modified_ns};
  if (stored.index.signature != signature) throw DataError("it does not match its shard");
  return stored;
}

std::optional<StoredIndex> find_prepared(const Object& shard, const ShardSignature& signature,
                                         const IndexPlaces& places) {
  std::vector paths{index_path(shard.name())};
  if (places.folder) paths.insert(paths.begin(), index_path(shard.name(), places.folder));
  for (const Path& path : paths) {
    try {
      if (path_exists(path)) return load_matching(path, signature);
    } catch (const Error& error) {
      warn_not_used(path, error.what());
    }
  }
  return std::nullopt;
}

// The name holds the shard's path and identity, so a changed shard finds no entry.
Path cache_entry(const Object& shard, const Path& cache) {
  const Path path = std::filesystem::absolute(shard.name()).lexically_normal();
  const std::string identity =
      fmt::format("{} {} {}", shard.identity().size, shard.identity().modified_ns, path.string());
  return cache / "indexes" / (format_hash(hash_bytes(bytes_of(identity))) + ".idx");
}

std::optional<ShardIndex> find_cached(const Path& entry, const ShardSignature& signature) {
  try {
    return load_matching(entry, signature).index;
  } catch (const Error&) {
    return std::nullopt;  // Absent or damaged: either way it is built again.
  }
}

void keep_in_cache(const Path& entry, const ShardIndex& index) {
  try {
    make_folders(entry.parent_path());
    write_atomically(entry, encode_index(index));
  } catch (const IoError& error) {
    static std::atomic_flag warned;
    if (warned.test_and_set()) return;
    log::warning("indexes cannot be cached, and are built at every start: {}", error.what());
  }
}

bool same_samples(const ShardIndex& a, const ShardIndex& b) {
  const auto layout = [](const SampleRecord& sample) {
    return std::tuple(sample.offset, sample.size, sample.label, sample.key_end);
  };
  return a.keys == b.keys && std::ranges::equal(a.samples, b.samples, {}, layout, layout);
}

}  // namespace

std::optional<Path> default_cache() {
  if (const auto root = environment("XDG_CACHE_HOME")) return Path(*root) / "tarmill";
  if (const auto home = environment("HOME")) return Path(*home) / ".cache/tarmill";
  return std::nullopt;
}

Path index_path(const std::string& shard, const std::optional<Path>& folder) {
  const Path beside = shard + ".idx";
  return folder ? *folder / beside.filename() : beside;
}

ShardIndex find_or_build_index(const Object& shard, const IndexPlaces& places) {
  const ShardSignature signature = signature_of(shard);
  auto prepared = find_prepared(shard, signature, places);
  // The signature covers only a shard's ends. One that is newer than its index was copied or was
  // edited, and only its headers and labels can tell which.
  if (prepared && shard.identity().modified_ns <= prepared->written_ns) {
    return std::move(prepared->index);
  }

  const auto entry = places.cache ? std::optional(cache_entry(shard, *places.cache)) : std::nullopt;
  auto scanned = entry ? find_cached(*entry, signature) : std::nullopt;
  if (!scanned) {
    scanned = scan_shard(shard, ScanDepth::labels);
    if (entry) keep_in_cache(*entry, *scanned);
  }
  if (!prepared) return *std::move(scanned);
  if (same_samples(prepared->index, *scanned)) return std::move(prepared->index);
  warn_not_used(prepared->path, "its shard has changed");
  return *std::move(scanned);
}

}  // namespace tarmill
