#include "shardtool/pack/dataset_writer.h"

#include <sys/file.h>

#include <algorithm>
#include <atomic>
#include <numeric>

#include "common/base/atomic_file.h"
#include "common/base/hash.h"
#include "common/base/log.h"
#include "common/base/parallel.h"
#include "common/base/text.h"
#include "common/image/jpeg/baseline.h"
#include "common/shards/catalogue_store.h"
#include "common/shards/index_store.h"
#include "common/shards/manifest.h"
#include "common/shards/shard_finder.h"
#include "common/storage/location.h"

namespace tarmill::shardtool::pack {
namespace {

// Whether `c` would be read as a path separator or part of a pattern in a shard's name.
bool is_special_in_names(char c) { return is_among(c, "/\\{}[]*?,:"); }

std::string made_plain(std::string name) {
  std::ranges::replace_if(name, is_special_in_names, '_');
  return name.empty() || name.starts_with('.') ? "dataset" : name;
}

// Returns how many of the sample's members were progressive JPEGs.
int rewrite_as_baseline(PackedSample& sample) {
  int count = 0;
  for (auto& member : sample.members) {
    if (!shards::FieldChoice().precedence(lower_case(member.field))) continue;
    if (auto baseline = image::jpeg::as_baseline(member.data)) {
      member.data = *std::move(baseline);
      ++count;
    }
  }
  return count;
}

void write_all(const std::vector<PlannedShard>& shards) {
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

// Writes the shards and then the manifest. Until then a marker file keeps anyone from training on
// the partial dataset. The marker holds a hash of the plan, by which a second run knows to resume.
void publish(const Path& folder, const std::vector<PlannedShard>& shards,
             const shards::Manifest& manifest, std::uint64_t digest) {
  const std::string text = shards::encode_manifest(manifest);
  const File lock = lock_folder(folder);
  const auto earlier = shards::read_manifest(storage::name_for_path(folder));
  if (earlier && shards::encode_manifest(*earlier) != text)
    refuse_to_replace(folder / shards::kManifestName);
  const Path marker = folder / shards::kUnfinishedMarker;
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
  remove_partial_files(folder, manifest.name);
  remove_partial_files(folder, "_");
  write_all(present);  // Existing shards are checked before any new one is written.
  if (!resumes) write_atomically(marker, bytes_of(plan_hash));
  write_all(missing);
  write_catalogue(folder, manifest);
  write_atomically(folder / shards::kManifestName, bytes_of(text));
  std::filesystem::remove(marker);
}

}  // namespace

void require_plain_name(const std::string& name) {
  if (name.empty() || made_plain(name) == name) return;
  throw UsageError("--name {}: a name may not start with a dot, or hold any of /\\{{}}[]*?,:",
                   name);
}

void write_dataset(const PlannedDataset& dataset, const OutputOptions& options) {
  shards::Manifest manifest{
      .name = options.name.empty() ? made_plain(dataset.default_name) : options.name,
      .classes = dataset.classes};
  std::atomic<std::int64_t> rewritten = 0;
  const auto load = [&](shards::Split split, std::size_t number) {
    PackedSample sample = dataset.load(split, number);
    if (options.baseline) rewritten += rewrite_as_baseline(sample);
    return sample;
  };
  std::vector<PlannedShard> shards;
  for (const shards::Split split : shards::kSplits) {
    auto& [filenames, lengths, alt_label] = manifest.splits[split];
    alt_label = dataset.alt_labels[split];
    lengths = cut_into_shards(dataset.sizes[split], options.limit);
    std::size_t first = 0;
    for (const std::int64_t length : lengths) {
      filenames.push_back(
          fmt::format("{}-{}-{:06}.tar", manifest.name, name_of(split), filenames.size()));
      shards.push_back(
          {.path = options.folder / filenames.back(),
           .seek_tables = options.seek_tables,
           .fields = shards::with_alt_label({}, alt_label),
           .sizes =
               std::span(dataset.sizes[split]).subspan(first, static_cast<std::size_t>(length)),
           .load = [&, split, first](std::size_t i) { return load(split, first + i); }});
      first += static_cast<std::size_t>(length);
    }
  }
  publish(options.folder, shards, manifest,
          dataset.digest + (options.seek_tables ? 1 : 0) + (options.baseline ? 2 : 0));
  if (options.baseline)
    log::info("rewrote {} as baseline", count_of(rewritten, "progressive JPEG"));
  for (const shards::Split split : shards::kSplits) {
    fmt::print("{}: {} in {}\n", name_of(split),
               count_of(std::ssize(dataset.sizes[split]), "sample"),
               count_of(std::ssize(manifest.splits[split].filenames), "shard"));
  }
}

}  // namespace tarmill::shardtool::pack
