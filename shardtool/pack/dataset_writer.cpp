#include "shardtool/pack/dataset_writer.h"

#include <algorithm>
#include <atomic>
#include <numeric>

#include "common/base/log.h"
#include "common/base/text.h"
#include "common/image/jpeg/baseline.h"
#include "common/shards/manifest.h"
#include "common/shards/shard_finder.h"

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

// Cuts the samples into shards, lists these after those in `manifest`, and has `publish` write
// them.
void write_shards(const PlannedDataset& dataset, const OutputOptions& options,
                  shards::Manifest& manifest,
                  const std::function<void(std::span<const PlannedShard>)>& publish) {
  manifest.classes = dataset.classes;
  manifest.label_lists = dataset.label_lists;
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
    std::size_t first = 0;
    for (const std::int64_t length : cut_into_shards(dataset.sizes[split], options.limit)) {
      filenames.push_back(
          fmt::format("{}-{}-{:06}.tar", manifest.name, name_of(split), filenames.size()));
      lengths.push_back(length);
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
  publish(shards);
  if (options.baseline)
    log::info("rewrote {} as baseline", count_of(rewritten, "progressive JPEG"));
}

void print_counts(const shards::Manifest& manifest) {
  for (const shards::Split split : shards::kSplits) {
    const std::vector<std::int64_t>& lengths = manifest.splits[split].lengths;
    fmt::print("{}: {} in {}\n", name_of(split),
               count_of(std::reduce(lengths.begin(), lengths.end()), "sample"),
               count_of(std::ssize(lengths), "shard"));
  }
}

}  // namespace

void require_plain_name(const std::string& name) {
  if (name.empty() || made_plain(name) == name) return;
  throw UsageError("--name {}: a name may not start with a dot, or hold any of /\\{{}}[]*?,:",
                   name);
}

void write_dataset(const PlannedDataset& dataset, const OutputOptions& options) {
  shards::Manifest manifest{.name = options.name.empty() ? made_plain(dataset.default_name)
                                                         : options.name};
  const std::uint64_t digest =
      dataset.digest + (options.seek_tables ? 1 : 0) + (options.baseline ? 2 : 0);
  write_shards(dataset, options, manifest, [&](std::span<const PlannedShard> shards) {
    OutputFolder(options.folder).create(shards, manifest, digest);
  });
  print_counts(manifest);
}

void add_to_dataset(const PlannedDataset& more, const OutputOptions& options,
                    const OutputFolder& folder) {
  shards::Manifest manifest = folder.manifest().value_or(shards::Manifest());
  folder.discard_unfinished_addition();
  write_shards(more, options, manifest, [&](std::span<const PlannedShard> shards) {
    if (!shards.empty()) folder.extend(shards, manifest);
  });
  print_counts(manifest);
}

}  // namespace tarmill::shardtool::pack
