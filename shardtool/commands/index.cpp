#include "shardtool/commands/index.h"

#include <algorithm>
#include <map>
#include <mutex>

#include "common/base/atomic_file.h"
#include "common/base/log.h"
#include "common/base/parallel.h"
#include "common/base/progress_bar.h"
#include "common/base/text.h"
#include "common/selection/value_range.h"
#include "common/selection/values_file.h"
#include "common/shards/catalogue_store.h"
#include "common/shards/copied_shard.h"
#include "common/shards/index_file.h"
#include "common/shards/index_store.h"
#include "common/shards/scan.h"
#include "common/shards/seek_tables.h"
#include "common/shards/shard_finder.h"
#include "common/storage/location.h"
#include "common/storage/secrets.h"

namespace tarmill::shardtool::commands {
namespace {

struct PlannedIndex {
  Path path;
  std::shared_ptr<const storage::Object> shard;
  shards::Fields fields;
};

// Maps the path of each index that is to be written to its shard.
std::map<Path, std::string> plan_indexes(const shards::ShardNames& names,
                                         const IndexOptions& options) {
  const auto folder =
      options.output ? std::optional(storage::name_for_path(*options.output)) : std::nullopt;
  std::map<Path, std::string> shard_by_index;
  for (const std::string& shard : names.shards) {
    const auto name = shards::name_beside(shard, shards::kIndexExtension, folder);
    if (!name || !storage::is_local(*name)) {
      throw UsageError(
          "{}: its index cannot be written beside it. Give a local folder with --out{}.",
          storage::without_secrets(shard),
          storage::is_command(shard) ? ", and a command in which a word names the tar" : "");
    }
    if (const auto [owner, is_new] = shard_by_index.emplace(*name, shard); owner->second != shard) {
      throw UsageError("{} and {} would share the index {}. Give each folder its own --out.",
                       storage::without_secrets(owner->second), storage::without_secrets(shard),
                       *name);
    }
    shards::require_replaceable_index(*name);
  }
  return shard_by_index;
}

/// What all the shards hold.
struct Tally {
  std::mutex mutex;
  std::int64_t samples = 0;
  std::map<std::string, selection::ValueRange> ranges;
};

void write_index(const PlannedIndex& planned, const IndexOptions& options, ProgressBar& bar,
                 Tally& tally) {
  const auto& [path, origin, fields] = planned;
  // The file is created first, so that a read-only folder is reported before the long read.
  AtomicFile file(path);
  const auto tar = shards::as_plain_tar(origin, std::filesystem::absolute(path).parent_path());
  selection::ValueCollector collector(options.values);
  shards::ScanOptions scan{.depth = shards::ScanDepth::checksums, .fields = fields};
  scan.on_member = [&](shards::ShardIndex& index, std::string_view key, ByteView stored) {
    if (options.seek_tables) shards::add_seek_table(index, key, stored);
    collector.add(index, stored);
  };
  if (tar == origin) scan.on_progress = [&](std::uint64_t bytes) { bar.advance(bytes); };
  const shards::ShardIndex index = shards::scan_shard(*tar, scan);
  if (tar != origin) bar.advance(origin->identity().size);
  file.write(shards::encode_index(index));
  file.publish();
  const selection::Columns columns = std::move(collector).finish(index);
  if (!columns.empty()) {
    write_atomically(Path(path).replace_extension(shards::kValuesExtension),
                     selection::encode_values(columns, index));
  }

  const std::scoped_lock lock(tally.mutex);
  tally.samples += std::ssize(index.samples);
  for (const auto& [name, column] : columns) {
    selection::ValueRange& range = tally.ranges[name];
    for (const shards::JsonValue& value : column) range.add(value);
  }
}

// The datasets that the shards make when they are trained on: a folder's splits, or else all.
std::vector<shards::ShardNames> datasets_among(const shards::ShardNames& all,
                                               const IndexOptions& options,
                                               shards::ShardFinder& finder) {
  const auto has_both = [&](const std::string& name) { return finder.has_validation_split(name); };
  if (!std::ranges::all_of(options.shards, has_both)) return {all};
  return {finder.find(options.shards, shards::Split::train),
          finder.find(options.shards, shards::Split::val)};
}

// A catalogue lies with the indexes, so those must all be in one folder.
void write_catalogue(const std::vector<PlannedIndex>& written,
                     std::span<const shards::ShardNames> datasets, const IndexOptions& options) {
  const Path folder = written.front().path.parent_path();
  const auto is_there = [&](const PlannedIndex& index) {
    return index.path.parent_path() == folder;
  };
  if (written.size() < 2 || !std::ranges::all_of(written, is_there)) return;
  shards::write_catalogues(
      folder, datasets,
      {.fields = options.fields, .indexes = storage::name_for_path(folder / ".")});
}

}  // namespace

selection::ValueName stored_value_name(const std::string& text) {
  try {
    selection::ValueName name = selection::ValueName::parse(text);
    if (!name.is_in_member()) throw UsageError("the index has that already. Leave it out");
    return name;
  } catch (const UsageError& error) {
    throw UsageError("--values {}: {}.", text, error.what());
  }
}

void write_indexes(const IndexOptions& options) {
  shards::ShardFinder finder;
  const shards::ShardNames names = finder.find(options.shards, std::nullopt);
  std::vector<PlannedIndex> shards;
  std::uint64_t total = 0;
  for (const auto& [path, name] : plan_indexes(names, options)) {
    shards.push_back({.path = path,
                      .shard = storage::open_object(name),
                      .fields = names.fields_of(name, options.fields)});
    total += shards.back().shard->identity().size;
  }
  if (options.output) make_folders(*options.output);

  Tally tally;
  {
    ProgressBar bar("indexing", total);
    for_each_in_parallel(shards.size(), file_threads(),
                         [&](std::size_t i) { write_index(shards[i], options, bar, tally); });
  }
  write_catalogue(shards, datasets_among(names, options, finder), options);
  fmt::print("indexed {} in {}\n", count_of(tally.samples, "sample"),
             count_of(std::ssize(shards), "shard"));
  for (const auto& [name, range] : tally.ranges) {
    fmt::print("stored {} of {}: {}\n", printable(name), count_of(range.present(), "sample"),
               range.text());
    if (range.present() == 0)
      log::warning("no sample has {}. shardtool info lists the fields and names.", printable(name));
  }
}

}  // namespace tarmill::shardtool::commands
