#include "shardtool/commands/reshard.h"

#include <algorithm>
#include <unordered_map>

#include "common/base/hash.h"
#include "common/base/log.h"
#include "common/base/parallel.h"
#include "common/base/text.h"
#include "common/selection/sources.h"
#include "common/shards/collector.h"
#include "common/shards/copied_shard.h"
#include "common/shards/index_store.h"
#include "common/shards/manifest.h"
#include "common/shards/members.h"
#include "common/shards/patterns.h"
#include "common/shards/shard_finder.h"
#include "common/shards/tar_reader.h"
#include "common/shards/tar_writer.h"
#include "common/storage/location.h"
#include "common/storage/secrets.h"
#include "shardtool/commands/named_labels.h"
#include "shardtool/commands/source_arguments.h"
#include "shardtool/files/file_tree.h"

namespace tarmill::shardtool::commands {
namespace {

void require_small(std::string_view shard, std::string_view member, std::uint64_t size) {
  if (size <= shards::kMaxMemberBytes) return;
  throw DataError("{}: '{}' is larger than the limit of {}. Take it out of the shard.", shard,
                  member, format_bytes(shards::kMaxMemberBytes));
}

std::vector<StoredSample> list_stored(const std::shared_ptr<const storage::Object>& shard) {
  std::vector<StoredSample> samples;
  shards::TarReader tar(*shard, shards::TarReader::kNarrowWindow);
  // The collector refuses a sample whose members are apart. With no label to find, it reads
  // nothing.
  shards::ShardIndex index{.fields = {.label = std::string(shards::Fields::kNoLabel)}};
  shards::SampleCollector collector(shard->name(), index, {});
  while (auto member = tar.next()) {
    const auto name = shards::split_member_name(member->name);
    if (!name) continue;
    require_small(shard->name(), member->name, member->size);
    collector.add(*name, *member);
    if (samples.empty() || samples.back().key != name->key)
      samples.push_back({.shard = shard, .key = std::string(name->key)});
    member->name.erase(0, name->key.size() + 1);
    samples.back().members.push_back(*std::move(member));
  }
  collector.finish();
  return samples;
}

// The origins of remote shards are not looked for, since few have any and each costs a request.
void add_origins(std::span<StoredSample> samples) {
  const storage::Object* shard = nullptr;
  shards::OriginsByKey origins;
  for (StoredSample& sample : samples) {
    if (std::exchange(shard, sample.shard.get()) != sample.shard.get()) {
      const std::string& name = shard->name();
      const bool has_some =
          storage::is_local(name) && path_exists(name + std::string(shards::kOriginsExtension));
      origins = has_some ? shards::find_origins(name, shards::signature_of(*shard))
                         : shards::OriginsByKey();
    }
    if (const auto found = origins.find(sample.key); found != origins.end())
      sample.origin = found->second;
  }
}

// Samples may share a key, and shuffling could make them neighbours, which would join them.
void make_keys_unique(std::vector<StoredSample>& samples) {
  std::unordered_map<std::string, std::int64_t> repeats;
  for (const StoredSample& sample : samples) repeats[sample.key] = 0;
  std::int64_t renamed = 0;
  for (StoredSample& sample : samples) {
    std::int64_t& count = repeats[sample.key];
    if (count++ == 0) continue;
    while (repeats.contains(fmt::format("{}_{}", sample.key, count))) ++count;
    sample.key = fmt::format("{}_{}", sample.key, count);
    ++renamed;
  }
  if (renamed > 0)
    log::warning("{} came again, and now end in _2, _3 and so on.", count_of(renamed, "key"));
}

void require_elsewhere(const std::vector<std::string>& names, const Path& output) {
  for (const std::string& name : names) {
    if (std::error_code absent;
        storage::is_local(name) &&
        equivalent(std::filesystem::absolute(name).parent_path(), output, absent)) {
      throw UsageError("{}: holds the shards that are to be read. Name another folder last.",
                       output.string());
    }
  }
}

void add_all(const std::vector<std::string>& names, const Path& output,
             std::vector<StoredSample>& samples) {
  std::vector<std::vector<StoredSample>> by_shard(names.size());
  ProgressBar bar("listing", names.size());
  for_each_in_parallel(names.size(), file_threads(), [&](std::size_t i) {
    by_shard[i] = list_stored(
        shards::as_plain_tar(storage::open_object(names[i]), files::scratch_for(output)));
    bar.advance();
  });
  for (auto& shard_samples : by_shard)
    std::ranges::move(std::exchange(shard_samples, {}), std::back_inserter(samples));
}

// The indexes say where the selected samples are, so no other is read.
void add_selected(selection::FoundSource source, const ReshardOptions& options,
                  std::vector<StoredSample>& samples) {
  const auto dataset =
      selection::Sources({std::move(source)}, cached_access({}, options.indexes), {}).open({}, {});
  for (std::int64_t number = 0; number < dataset->size(); ++number) {
    const shards::SampleRef sample = (*dataset)[number];
    const shards::ShardIndex& index = sample.shard->index;
    samples.push_back(
        {.shard = {dataset, sample.shard->object.get()}, .key = std::string(sample.key())});
    for (const shards::MemberRecord& member : index.members_of(sample.index_in_shard)) {
      require_small(sample.shard_name(), samples.back().key + "." + index.field_of(member),
                    member.size);
      samples.back().members.push_back(
          {.name = index.field_of(member), .offset = member.offset, .size = member.size});
    }
  }
}

pack::PackedSample load_stored(const StoredSample& sample) {
  pack::PackedSample packed{.key = sample.key, .origin = sample.origin};
  if (const std::string& label = sample.new_label; !label.empty())
    packed.members.push_back({.field = "cls", .data = {label.begin(), label.end()}});
  for (const shards::TarMember& member : sample.members) {
    Bytes data(member.size);
    sample.shard->read(member.offset, data, {});
    packed.members.push_back({.field = member.name, .data = std::move(data)});
  }
  return packed;
}

// Sorts the shards into splits. A folder says which of its shards are for validation, and any other
// shard's file name decides.
shards::PerSplit<shards::ShardNames> find_shards_by_split(
    shards::ShardFinder& finder, const std::vector<std::string>& patterns) {
  shards::PerSplit<shards::ShardNames> names{.train = finder.find(patterns, shards::Split::train)};
  names.val.classes = names.train.classes;
  names.val.alt_labels = names.train.alt_labels;
  auto& train = names.train.shards;
  const auto is_val = [](const std::string& name) {
    return shards::split_named_by(storage::filename_of(name)) == shards::Split::val;
  };
  std::ranges::copy_if(train, std::back_inserter(names.val.shards), is_val);
  std::erase_if(train, is_val);
  for (const std::string& pattern : patterns) {
    if (!finder.has_validation_split(pattern)) continue;
    shards::ShardNames val = finder.find({&pattern, 1}, shards::Split::val);
    std::ranges::move(val.shards, std::back_inserter(names.val.shards));
    names.val.alt_labels.merge(val.alt_labels);
  }
  return names;
}

// The `alt_label` that all of a split's shards have, which the new manifest must keep.
std::string common_alt_label(const std::vector<std::string>& split,
                             const std::map<std::string, std::string>& alt_labels) {
  const auto alt_label_of = [&](const std::string& shard) {
    return alt_labels.contains(shard) ? alt_labels.at(shard) : "";
  };
  const auto other = std::ranges::adjacent_find(split, std::ranges::not_equal_to(), alt_label_of);
  if (other != split.end()) {
    throw DataError("{} and {}: their {} differ in alt_label. Reshard them apart.",
                    storage::without_secrets(other[0]), storage::without_secrets(other[1]),
                    shards::kManifestName);
  }
  return split.empty() ? "" : alt_label_of(split.front());
}

/// The samples to be written, and the shards that they come from.
struct Listing {
  shards::PerSplit<std::vector<StoredSample>> samples;
  shards::PerSplit<shards::ShardNames> names;
  selection::ClassNames classes;
};

void add_source(const selection::Source& source, const ReshardOptions& options,
                shards::ShardFinder& finder, Listing& listing) {
  const std::string name = shards::pattern_without_secrets(source.shards.front());
  if (source.weight || source.balance > 0) {
    throw UsageError("{}: reshard writes each sample once. Leave weight and balance out.", name);
  }
  shards::PerSplit<shards::ShardNames> names = find_shards_by_split(finder, source.shards);
  if (!listing.classes.agree_with(names.train.classes)) {
    throw UsageError(
        "{}: has other classes than an earlier source, and reshard changes no label. Reshard them "
        "apart, and train with data.classes=join.",
        name);
  }
  listing.classes.add(name, names.train.classes, /*joins=*/false);
  const shards::Split selected =
      names.train.shards.empty() ? shards::Split::val : shards::Split::train;
  for (const shards::Split split : shards::kSplits) {
    require_elsewhere(names[split].shards, options.output.folder);
    if (source.is_filtered() && split == selected) {
      add_selected({source, names[split], {}}, options, listing.samples[split]);
    } else {
      if (source.is_filtered() && !names[split].shards.empty())
        log::info("{}: its validation split is written whole.", name);
      add_all(names[split].shards, options.output.folder, listing.samples[split]);
    }
    std::ranges::move(names[split].shards, std::back_inserter(listing.names[split].shards));
    listing.names[split].alt_labels.merge(names[split].alt_labels);
  }
}

}  // namespace

void reshard(const ReshardOptions& options) {
  pack::require_plain_name(options.output.name);
  shards::ShardFinder finder;
  Listing listing;
  for (const selection::Source& source : sources_named_by(options.shards))
    add_source(source, options, finder, listing);
  auto& [samples, names, classes] = listing;
  const std::string& first = (names.train.shards.empty() ? names.val : names.train).shards.front();
  const auto manifest =
      storage::is_command(first) ? std::nullopt : finder.manifest(storage::folder_of(first));

  if (options.classes && !(names.train.alt_labels.empty() && names.val.alt_labels.empty())) {
    throw UsageError("--classes: {} gives these shards an alt_label, which would still be used.",
                     shards::kManifestName);
  }
  pack::PlannedDataset dataset{
      .default_name = manifest ? manifest->name : "",
      .classes = options.classes ? number_named_labels(samples, *options.classes) : classes.names,
      .label_lists = manifest ? manifest->label_lists : "",
      .load = [&](shards::Split split, std::size_t i) { return load_stored(samples[split][i]); }};
  for (const shards::Split split : shards::kSplits) {
    dataset.alt_labels[split] = common_alt_label(names[split].shards, names[split].alt_labels);
    add_origins(samples[split]);
    make_keys_unique(samples[split]);
    Random(RngKey(options.output.seed, RngPurpose::pack).fork(1 + static_cast<int>(split)))
        .shuffle(samples[split]);
    for (const StoredSample& sample : samples[split]) {
      std::uint64_t& size = dataset.sizes[split].emplace_back();
      if (!sample.new_label.empty()) size += shards::TarWriter::stored_size(1);
      for (const shards::TarMember& member : sample.members)
        size += shards::TarWriter::stored_size(member.size);
      dataset.digest =
          hash_bytes(bytes_of(sample.key), dataset.digest + size + sample.shard->identity().hash());
    }
  }
  if (samples.train.empty() && samples.val.empty()) {
    throw DataError("{}: holds no sample. Check that these are the right shards.",
                    storage::without_secrets(first));
  }
  pack::write_dataset(dataset, options.output);
}

}  // namespace tarmill::shardtool::commands
