#include "shardtool/commands/pack.h"

#include <algorithm>

#include "common/base/atomic_file.h"
#include "common/base/log.h"
#include "common/base/parallel.h"
#include "common/base/progress_bar.h"
#include "common/base/text.h"
#include "common/shards/manifest.h"
#include "shardtool/pack/shard_writer.h"

namespace tarmill {
namespace {

struct PlannedShard {
  Path path;
  std::span<const SourceSample> samples;
};

std::string dataset_name(const PackOptions& options) {
  // These would be read as a folder or a pattern wherever the shards are named.
  const auto is_special = [](char c) {
    return std::string_view("/\\{}[]*?,:").find(c) != std::string::npos;
  };
  if (std::ranges::any_of(options.name, is_special) || options.name.starts_with('.')) {
    throw UsageError("--name {}: a name may not start with a dot, or hold any of /\\{{}}[]*?,:",
                     options.name);
  }
  if (!options.name.empty()) return options.name;
  std::string name = std::filesystem::canonical(options.sources.front()).filename();
  std::ranges::replace_if(name, is_special, '_');
  return name.empty() || name.starts_with('.') ? "dataset" : name;
}

void check_source(const Source& source, const Path& path) {
  for (const auto& [reason, files] : source.unusable) {
    log::warning("{} left out ({}), such as {}",
                 files.count == 1 ? "1 file is" : format_count(files.count) + " files are", reason,
                 files.example);
  }
  if (source.samples.train.empty()) {
    throw DataError(
        "{}: holds no pictures in class folders. Lay them out as FOLDER/cat/1.jpg, "
        "FOLDER/dog/2.jpg and so on.",
        path.string());
  }
  std::vector<bool> trained(source.classes.size());
  for (const SourceSample& sample : source.samples.train) trained[sample.label] = true;
  for (std::size_t label = 0; label < trained.size(); ++label) {
    if (!trained[label]) log::warning("'{}' has no training pictures.", source.classes[label]);
  }
  if (source.classes.size() == 1) {
    log::warning("the only class is '{}'. If that folder holds the classes, pack it instead.",
                 source.classes.front());
  }
}

void split_and_shuffle(Source& source, const PackOptions& options) {
  const Key key(options.seed, Purpose::pack);
  if (!source.has_own_splits) {
    hold_out(source, options.val_share.value_or(0.1), key.fork(0));
  } else if (options.val_share) {
    log::warning("--val-share is ignored, because the source has its own splits.");
  }
  shuffle(source.samples.train, key.fork(1));
  // So that the first few, which `eval.samples` takes, are a fair sample.
  shuffle(source.samples.val, key.fork(2));
}

void write_all(const std::vector<PlannedShard>& shards) {
  std::uint64_t total = 0;
  for (const PlannedShard& shard : shards) {
    for (const SourceSample& sample : shard.samples) total += sample.size;
  }
  ProgressBar bar("packing", total);
  for_each_in_parallel(shards.size(), file_threads(), [&](std::size_t i) {
    write_shard(shards[i].path, shards[i].samples,
                [&](const SourceSample& sample) { bar.advance(sample.size); });
  });
}

// The manifest comes last, and a marker stands until then, so that nobody trains on a part.
void publish(const Path& folder, const std::vector<PlannedShard>& shards,
             const Manifest& manifest) {
  const std::string text = encode_manifest(manifest);
  const auto earlier = read_manifest(folder);
  if (earlier && encode_manifest(*earlier) != text) refuse_to_replace(folder / kManifestName);
  make_folders(folder);
  remove_partial_files(folder, manifest.name);

  // Shards that are already there are checked before the folder is touched.
  std::vector<PlannedShard> present;
  std::vector<PlannedShard> missing;
  for (const PlannedShard& shard : shards)
    (path_exists(shard.path) ? present : missing).push_back(shard);
  write_all(present);
  write_atomically(folder / kUnfinishedMarker, {});
  write_all(missing);
  write_atomically(folder / kManifestName, bytes_of(text));
  std::filesystem::remove(folder / kUnfinishedMarker);
}

}  // namespace

void pack(const PackOptions& options) {
  Source source = list_source(options.sources, options.output);
  check_source(source, options.sources.front());
  log::info("{}: {}, with {} classes", options.sources.front().string(), source.layout,
            source.classes.size());
  split_and_shuffle(source, options);

  Manifest manifest{.name = dataset_name(options), .classes = source.classes};
  std::vector<PlannedShard> shards;
  for (const Split split : kSplits) {
    ShardList& list = manifest.splits[split];
    for (const auto samples : cut_into_shards(source.samples[split], options.limit)) {
      list.filenames.push_back(
          fmt::format("{}-{}-{:06}.tar", manifest.name, name_of(split), list.filenames.size()));
      list.lengths.push_back(std::ssize(samples));
      shards.push_back({.path = options.output / list.filenames.back(), .samples = samples});
    }
  }
  publish(options.output, shards, manifest);

  for (const Split split : kSplits) {
    const std::size_t count = manifest.splits[split].filenames.size();
    fmt::print("{}: {} samples in {} shard{}\n", name_of(split),
               format_count(std::ssize(source.samples[split])), count, count == 1 ? "" : "s");
  }
}

}  // namespace tarmill
