#include "shardtool/pack/output_folder.h"

#include <sys/file.h>

#include <algorithm>
#include <numeric>

#include "common/base/atomic_file.h"
#include "common/base/hash.h"
#include "common/base/log.h"
#include "common/base/parallel.h"
#include "common/base/text.h"
#include "common/shards/catalogue_store.h"
#include "common/shards/index_store.h"
#include "common/storage/location.h"

namespace tarmill::shardtool::pack {
namespace {

// Lists the file names of the shards that are being added, one on each line.
constexpr std::string_view kAddingMarker = "_adding";

void write_all(std::span<const PlannedShard> shards) {
  if (shards.empty()) return;
  std::uint64_t total = 0;
  for (const PlannedShard& shard : shards)
    total += std::reduce(shard.sizes.begin(), shard.sizes.end());
  ProgressBar bar("packing", total);
  const int threads_each = std::max(1, file_threads() / static_cast<int>(shards.size()));
  for_each_in_parallel(shards.size(), file_threads(),
                       [&](std::size_t i) { write_shard(shards[i], threads_each, bar); });
}

File lock_folder(const Path& folder) {
  make_folders(folder);
  File lock = File::for_reading(folder);
  if (flock(lock.descriptor(), LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK) {
    throw IoError("{}: another shardtool is writing here. Wait for it, or choose another folder.",
                  folder.string());
  }
  return lock;
}

void write_catalogue(const Path& folder, const shards::Manifest& manifest) {
  std::vector<shards::ShardNames> splits;
  for (const shards::Split split : shards::kSplits) {
    shards::ShardNames& names = splits.emplace_back();
    const shards::ShardList& list = manifest.splits[split];
    for (const std::string& filename : list.filenames) {
      names.shards.push_back(storage::name_for_path(folder / filename));
      if (!list.alt_label.empty()) names.alt_labels[names.shards.back()] = list.alt_label;
    }
  }
  shards::write_catalogues(folder, splits, {});
}

}  // namespace

OutputFolder::OutputFolder(Path path)
    : path_(std::move(path)),
      lock_(lock_folder(path_)),
      manifest_(shards::read_manifest(storage::name_for_path(path_))) {}

void OutputFolder::create(std::span<const PlannedShard> shards, const shards::Manifest& manifest,
                          std::uint64_t digest) const {
  const std::string text = shards::encode_manifest(manifest);
  if (manifest_ && shards::encode_manifest(*manifest_) != text)
    refuse_to_replace(path_ / shards::kManifestName);
  const Path marker = path_ / shards::kUnfinishedMarker;
  const std::string plan_hash = format_hash(hash_bytes(bytes_of(TARMILL_VERSION + text), digest));
  const bool resumes =
      path_exists(marker) && text_of(File::for_reading(marker).read_all(1000)) == plan_hash;

  std::vector<PlannedShard> present;
  std::vector<PlannedShard> missing;
  for (const PlannedShard& shard : shards) {
    shards::require_replaceable_index(shards::index_beside(shard.path));
    if (!path_exists(shard.path)) {
      missing.push_back(shard);
    } else if (!resumes || !path_exists(shards::index_beside(shard.path))) {
      present.push_back(shard);
    }
  }
  if (resumes)
    log::info("going on, with {} of {} shards still to write", missing.size(), shards.size());
  remove_partial_files(path_, manifest.name);
  remove_partial_files(path_, "_");
  write_all(present);  // Existing shards are checked before any new one is written.
  if (!resumes) write_atomically(marker, bytes_of(plan_hash));
  write_all(missing);
  commit(manifest);
  std::filesystem::remove(marker);
}

void OutputFolder::extend(std::span<const PlannedShard> shards,
                          const shards::Manifest& manifest) const {
  std::string filenames;
  for (const PlannedShard& shard : shards) {
    if (path_exists(shard.path)) {
      throw DataError(
          "{}: is not part of the dataset, and has the name of its next shard. Move it away.",
          shard.path.string());
    }
    shards::require_replaceable_index(shards::index_beside(shard.path));
    filenames += shard.path.filename().string() + "\n";
  }
  write_atomically(path_ / kAddingMarker, bytes_of(filenames));
  write_all(shards);
  commit(manifest);
  std::filesystem::remove(path_ / kAddingMarker);
}

void OutputFolder::discard_unfinished_addition() const {
  constexpr std::uint64_t kMaxMarkerBytes = 256'000'000;
  if (!manifest_) return;
  remove_partial_files(path_, manifest_->name);
  remove_partial_files(path_, "_");
  const Path marker = path_ / kAddingMarker;
  if (!path_exists(marker)) return;
  const Bytes lines = File::for_reading(marker).read_all(kMaxMarkerBytes);
  const auto& [train, val] = manifest_->splits;
  for (const std::string_view name : split(text_of(lines), "\n")) {
    const bool is_listed =
        std::ranges::count(train.filenames, name) + std::ranges::count(val.filenames, name) > 0;
    if (is_listed || !name.ends_with(".tar") || is_among('/', name)) continue;
    for (const std::string_view extension :
         {shards::kIndexExtension, shards::kOriginsExtension, {}})
      std::filesystem::remove(path_ / name += extension);
  }
  std::filesystem::remove(marker);
}

void OutputFolder::commit(const shards::Manifest& manifest) const {
  write_catalogue(path_, manifest);
  write_atomically(path_ / shards::kManifestName, bytes_of(shards::encode_manifest(manifest)));
}

}  // namespace tarmill::shardtool::pack
