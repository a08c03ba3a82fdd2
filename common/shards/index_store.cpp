#include "common/shards/index_store.h"

#include <atomic>

#include "common/base/hash.h"
#include "common/base/log.h"
#include "common/shards/index_file.h"
#include "common/storage/cached_object.h"
#include "common/storage/location.h"
#include "common/storage/memory_object.h"
#include "common/storage/secrets.h"

namespace tarmill::shards {
namespace {

constexpr std::uint64_t kMaxIndexInMemory = 4ULL << 30U;

// A shard with no signature is read from a copy, which the cache knows by the whole index.
ShardIndex read_for(const ShardAccess& access, const std::optional<ShardSignature>& signature,
                    const storage::Object& file) {
  return access.members == Members::labelled_images && signature
             ? read_labelled_images(file, access.fields)
             : read_index(file);
}

// NVIDIA DALI gives its own indexes the same extension.
bool is_dali_index(const storage::Object& file) {
  return file.has_ranges() && text_of(storage::read_start(file, 3)) == "v1.";
}

void warn_of_other_fields(const std::string& index) {
  static std::atomic_flag warned;
  if (warned.test_and_set()) return;
  log::warning(
      "{}: this and any like it are not used, because they are for other fields. To make some for "
      "these, run shardtool index --out with --image-field and --label-field.",
      index);
}

std::optional<PreparedIndex> load_prepared(const std::string& name,
                                           const std::optional<ShardSignature>& signature,
                                           const ShardAccess& access) {
  auto file = find_index_file(name, access);
  if (!file) return std::nullopt;
  PreparedIndex found{.name = file->name(), .modified_ns = file->identity().modified_ns};
  try {
    found.index =
        file->has_ranges()
            ? read_for(access, signature, *file)
            : read_for(access, signature,
                       storage::MemoryObject("", storage::read_whole(*file, kMaxIndexInMemory)));
  } catch (const DataError&) {
    if (is_dali_index(*file)) return std::nullopt;
    throw;
  }
  if (signature && found.index.signature != *signature)
    throw DataError("it does not match its shard");
  // An index of all members serves any choice of image.
  if (found.index.lists_all_members) found.index.fields.image = access.fields.image;
  if (found.index.fields != access.fields) {
    warn_of_other_fields(found.name);
    return std::nullopt;
  }
  // From a server with no ranges, each table would cost the whole file.
  if (!file->has_ranges()) {
    for (MemberRecord& member : found.index.members.own()) member.seek_table_size = 0;
  }
  if (found.index.has_seek_tables()) found.file = std::move(file);
  return found;
}

}  // namespace

std::optional<std::string> name_beside(const std::string& shard, std::string_view extension,
                                       const std::optional<std::string>& folder) {
  std::string filename = storage::filename_of(shard);
  if (filename.empty() || (storage::is_command(shard) && !folder)) return std::nullopt;
  return storage::name_in(folder ? *folder : storage::folder_of(shard), filename += extension);
}

std::vector<std::string> places_beside(const std::string& shard, std::string_view extension,
                                       const ShardAccess& access) {
  std::vector<std::string> places;
  if (auto apart = access.indexes ? name_beside(shard, extension, access.indexes) : std::nullopt)
    places.push_back(*std::move(apart));
  if (auto beside = name_beside(shard, extension)) places.push_back(*std::move(beside));
  return places;
}

std::unique_ptr<storage::Object> find_index_file(const std::string& name,
                                                 const ShardAccess& access) {
  auto file = storage::find_object(name, access.storage.for_first_contact());
  if (!file || (storage::is_local(name) && !access.cache_mounts)) return file;
  if (!file->has_ranges()) return file;
  storage::Cache* const cache = access.usable_cache();
  if (cache == nullptr) return file;
  cache->claim(file->identity().hash());
  return storage::through_cache(std::move(file), access.cache);
}

void require_replaceable_index(const Path& path) {
  const auto file = storage::find_object(storage::name_for_path(path));
  if (!file || starts_like_an_index(storage::read_start(*file, kIndexMagicBytes))) return;
  throw DataError(
      "{}: is not a tarmill index, and is left alone. Move it away, or write elsewhere.",
      path.string());
}

void warn_index_not_used(const std::string& index, std::string_view why) {
  log::warning("{}: not used, because {}. To renew it, run shardtool index on its shard.", index,
               why);
}

std::optional<PreparedIndex> find_prepared_index(const std::string& shard,
                                                 const std::optional<ShardSignature>& signature,
                                                 const ShardAccess& access,
                                                 const IndexComplaint& complain) {
  for (const std::string& name : places_beside(shard, kIndexExtension, access)) {
    try {
      if (auto found = load_prepared(name, signature, access)) return found;
    } catch (const DataError& error) {
      complain(storage::without_secrets(name), error.what());
    } catch (const IoError& error) {
      // Going on without a remote index would mean fetching the whole shard.
      if (!storage::is_local(name)) throw;
      complain(name, error.what());
    }
  }
  return std::nullopt;
}

storage::CacheEntry cached_index_entry(const storage::Object& shard, const Fields& fields) {
  return {.kind = storage::CacheEntry::Kind::index,
          .object = shard.identity().hash(),
          .variant = hash_bytes(bytes_of(fields.text()))};
}

std::optional<ShardIndex> find_cached_index(const storage::Object& shard,
                                            const std::optional<ShardSignature>& signature,
                                            const ShardAccess& access) {
  storage::Cache* const cache = access.usable_cache();
  if (cache == nullptr) return std::nullopt;
  cache->claim(shard.identity().hash());
  try {
    const auto file = cache->find(cached_index_entry(shard, access.fields));
    if (!file) return std::nullopt;
    return read_for(access, signature,
                    storage::MemoryObject("", file->read_all(kMaxIndexInMemory)));
  } catch (const Error&) {
    return std::nullopt;  // Damaged, or being written.
  }
}

storage::CacheFolder::Lock lock_in_cache(std::uint64_t object, std::string_view what,
                                         const storage::CacheFolder& folder,
                                         const std::stop_token& stop) {
  constexpr double kQuietSeconds = 120;
  while (true) {
    if (auto lock = folder.lock(object, kQuietSeconds, stop)) return *std::move(lock);
    log::info("{}: waiting for another reader of {} to fetch it", what, folder.root().string());
  }
}

storage::CacheFolder::Lock lock_shard(const storage::Object& shard,
                                      const storage::CacheFolder& folder,
                                      const std::stop_token& stop) {
  return lock_in_cache(shard.identity().hash(), shard.name(), folder, stop);
}

ShardIndex build_index_once(const storage::Object& shard, const ShardAccess& access,
                            const std::function<ShardIndex()>& build) {
  storage::Cache* const cache = access.usable_cache();
  if (cache == nullptr) return build();
  const auto lock = lock_shard(shard, *cache->folder(), access.storage.stop);
  if (auto built = find_cached_index(shard, std::nullopt, access);
      built && built->lists_all_members)
    return *std::move(built);
  ShardIndex index = build();
  cache->keep(cached_index_entry(shard, access.fields), encode_index(index));
  return index;
}

}  // namespace tarmill::shards
