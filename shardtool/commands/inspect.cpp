#include "shardtool/commands/inspect.h"

#include <fmt/ranges.h>

#include <algorithm>

#include "common/base/json.h"
#include "common/base/log.h"
#include "common/base/text.h"
#include "common/image/jpeg/baseline.h"
#include "common/selection/description.h"
#include "common/selection/field_summary.h"
#include "common/selection/sources.h"
#include "common/shards/field_hint.h"
#include "common/shards/label_advice.h"
#include "common/shards/origins_file.h"
#include "common/shards/progressive_advice.h"
#include "common/storage/location.h"
#include "shardtool/commands/source_arguments.h"

namespace tarmill::shardtool::commands {
namespace {

using selection::FieldSummary;

// Opens the labelled images, or else all samples. Remote shards are indexed anew only if there is
// no other way, since that fetches them whole.
std::shared_ptr<const shards::Dataset> open_dataset(const InspectOptions& options,
                                                    bool prefers_all_members) {
  shards::ShardFinder finder;
  const std::vector<selection::Source> named = sources_named_by(options.shards);
  const auto has_both = [&](const std::string& name) { return finder.has_validation_split(name); };
  if (!options.split && std::ranges::any_of(named, [&](const selection::Source& source) {
        return std::ranges::any_of(source.shards, has_both);
      })) {
    log::info("this is the training split; --split val shows the other");
  }
  selection::Sources sources(
      selection::find_sources(named, options.split.value_or(shards::Split::train), finder, {}),
      cached_access(options.fields, options.indexes), options.classes);
  bool all_are_labelled = true;
  for (const selection::FoundSource& source : sources.found()) {
    const bool may_index_anew =
        prefers_all_members && std::ranges::all_of(source.names.shards, storage::is_local);
    const auto set = sources.open_shards(
        source, may_index_anew ? shards::Members::all : shards::Members::as_indexed);
    if (std::ranges::any_of(set->shards(), shards::has_labelled_image, &shards::Shard::index))
      continue;
    all_are_labelled = false;
    if (const std::string advice = shards::label_advice(set->shards()); !advice.empty())
      log::warning("no sample has an image and a usable label.{}", advice);
  }
  const bool is_labelled = all_are_labelled || options.fields != shards::Fields();
  return sources.open(is_labelled ? shards::Needs::labelled_images() : shards::Needs(), {});
}

/// What `info` says of the files.
struct Contents {
  std::uint64_t bytes = 0;
  std::optional<std::vector<FieldSummary>> fields;  // Empty if an index is narrow.
};

// The fields of plain shards are counted in skipped samples too, which may be why they are skipped.
Contents contents_of(const shards::Dataset& dataset) {
  Contents contents;
  selection::FieldSummariser summariser;
  bool knows_fields = true;
  for (std::size_t number = 0; number < dataset.ends().size(); ++number) {
    const auto selected = dataset.open(number);
    const shards::Shard& shard = selected->shard();
    contents.bytes += shard.index.signature.size;
    knows_fields = knows_fields && shard.index.lists_all_members;
    if (!knows_fields) continue;
    summariser.add_json_names(shard);
    if (!selected->is_selection()) {
      summariser.add(shard, shard.index.members.view());
      continue;
    }
    for (std::int64_t i = 0; i < selected->size(); ++i)
      summariser.add(shard, shard.index.members_of(selected->index_of(i)));
  }
  if (knows_fields) contents.fields = std::move(summariser).finish();
  return contents;
}

// The advice goes by the first images, whatever is selected, so a cache has them the next time.
void advise_on_formats(const shards::Shard& shard) {
  constexpr std::int64_t kImagesRead = 40;
  constexpr std::uint32_t kHeaderBytes = 64 << 10;
  std::int64_t images = 0;
  std::int64_t progressive = 0;
  for (std::size_t i = 0; i < shard.index.samples.size() && images < kImagesRead; ++i) {
    const shards::MemberRecord* const image = shard.index.find(i, {});
    if (image == nullptr) continue;
    ++images;
    // Only a baseline JPEG has a seek table.
    if (image->seek_table_size > 0 || image->size == 0) continue;
    Bytes header(std::min(image->size, kHeaderBytes));
    shard.object->read(image->offset, header, {});
    progressive += image::jpeg::is_progressive(header) ? 1 : 0;
  }
  shards::advise_on_progressive(progressive, images);
}

std::vector<std::string_view> fields_of(const shards::SampleRef& sample) {
  std::vector<std::string_view> fields;
  const shards::ShardIndex& index = sample.shard->index;
  for (const shards::MemberRecord& member : index.members_of(sample.index_in_shard))
    fields.emplace_back(index.field_of(member));
  return fields;
}

/// The number of samples with each label that occurs.
using ClassCounts = std::map<std::int32_t, std::int64_t>;

ClassCounts count_classes(const shards::Dataset& dataset) {
  ClassCounts counts;
  for (std::int64_t number = 0; number < dataset.size(); ++number) {
    if (const std::int32_t label = dataset[number].label(); label >= 0) ++counts[label];
  }
  return counts;
}

Json class_name(const shards::DatasetInfo& info, std::int32_t label) {
  return std::cmp_less(label, info.class_names.size()) ? Json(info.class_names[label]) : Json();
}

Json info_as_json(const shards::Dataset& dataset, const Contents& contents) {
  const shards::DatasetInfo& info = dataset.info();
  Json fields = Json::object();
  for (const FieldSummary& summary : contents.fields.value_or(std::vector<FieldSummary>())) {
    Json& field = fields[summary.field];
    field = {{"count", summary.count}, {"bytes", summary.bytes}, {"largest", summary.largest}};
    if (!summary.json_names.empty()) field["names"] = summary.json_names;
  }
  Json classes = Json::array();
  for (const auto& [label, count] : count_classes(dataset))
    classes.push_back({{"label", label}, {"class", class_name(info, label)}, {"samples", count}});
  Json sources = Json::array();
  for (const shards::SourceSummary& source : info.sources)
    sources.push_back(
        {{"shards", source.name}, {"samples", source.samples}, {"share", source.share}});
  Json json{{"shards", info.shards.size()},
            {"samples", info.samples},
            {"classes", info.classes()},
            {"bytes", contents.bytes},
            {"skipped", dataset.skipped().counts},
            {"fingerprint", format_hash(info.fingerprint)},
            {"fields", contents.fields ? fields : Json()},
            {"class_counts", classes}};
  if (!sources.empty()) json["sources"] = sources;
  return json;
}

constexpr std::size_t kMaxRowsShown = 20;

void print_rest(std::size_t rows) {
  if (rows > kMaxRowsShown) fmt::print("and {} more, which --json lists\n", rows - kMaxRowsShown);
}

void print_fields(std::span<const FieldSummary> summaries) {
  fmt::print("\n{:<12} {:>12} {:>10} {:>10} {:>10}\n", "field", "members", "bytes", "mean",
             "largest");
  std::vector<std::string> fields;
  for (const FieldSummary& summary : summaries.first(std::min(summaries.size(), kMaxRowsShown))) {
    fields.push_back(summary.field);
    fmt::print("{:<12} {:>12} {:>10} {:>10} {:>10}\n", printable(summary.field), summary.count,
               format_bytes(summary.bytes),
               format_bytes(summary.bytes / static_cast<std::uint64_t>(summary.count)),
               format_bytes(summary.largest));
    if (!summary.json_names.empty())
      fmt::print("  names: {}\n", printable(fmt::to_string(fmt::join(summary.json_names, ", "))));
  }
  print_rest(summaries.size());
  fmt::print("outputs={}\n", printable(shards::outputs_for_fields(fields)));
}

void print_classes(const shards::DatasetInfo& info, const ClassCounts& counts) {
  if (counts.empty()) return;
  fmt::print("\n{:<12} {:>12}  class\n", "label", "count");
  std::size_t shown = 0;
  for (const auto& [label, count] : counts) {
    if (shown++ == kMaxRowsShown) break;
    const Json name = class_name(info, label);
    fmt::print("{:<12} {:>12}  {}\n", label, count,
               name.is_null() ? "-" : printable(name.get<std::string>()));
  }
  print_rest(counts.size());
}

void print_sample(const shards::SampleRef& sample, const std::string& path,
                  const shards::Dataset& dataset, const InspectOptions& options) {
  const Json label = sample.label() < 0 ? Json() : Json(sample.label());
  if (options.json) {
    Json row{{"key", sample.key()}, {"label", label}, {"shard", sample.shard_name()}};
    if (!dataset.needs().label) row["fields"] = fields_of(sample);
    if (!path.empty()) row["path"] = path;
    fmt::print("{}\n", to_text(row));
  } else {
    const std::string shown = "\t" + (path.empty() ? "-" : printable(path));
    fmt::print("{}\t{}\t{}{}\n", printable(sample.key()), label.is_null() ? "-" : to_text(label),
               printable(sample.shard_name()), options.shows_paths ? shown : "");
  }
}

}  // namespace

ExitStatus list_samples(const InspectOptions& options) {
  const auto opened = open_dataset(options, /*prefers_all_members=*/false);
  const shards::Dataset& dataset = *opened;
  const shards::Shard* shard = nullptr;
  shards::OriginsByKey origins;
  for (std::int64_t number = 0; number < dataset.size(); ++number) {
    const shards::SampleRef sample = dataset[number];
    if (std::exchange(shard, sample.shard.get()) != sample.shard.get()) {
      const bool is_wanted =
          options.shows_paths || (options.json && storage::is_local(sample.shard_name()));
      origins = is_wanted ? shards::find_origins(sample.shard_name(), shard->index.signature)
                          : shards::OriginsByKey();
    }
    const auto origin = origins.find(sample.key());
    print_sample(sample, origin == origins.end() ? "" : origin->second.path, dataset, options);
  }
  return ExitStatus::done;
}

ExitStatus print_info(const InspectOptions& options) {
  const auto opened = open_dataset(options, /*prefers_all_members=*/true);
  const shards::Dataset& dataset = *opened;
  const shards::DatasetInfo& info = dataset.info();
  const Contents contents = contents_of(dataset);
  advise_on_formats(dataset.open(0)->shard());
  if (info.sources.size() > 1) selection::announce_passes(info);
  if (!contents.fields)
    log::info("these indexes list only labelled images. To see all fields, run shardtool index.");

  if (options.json) {
    fmt::print("{}\n", to_text(info_as_json(dataset, contents)));
    return ExitStatus::done;
  }
  const std::string skipped = dataset.skipped().counts_in_words();
  fmt::print(
      "shards       {}\nsamples      {}\nclasses      {}\nbytes        {} ({})\n"
      "skipped      {}\nfingerprint  {}\n",
      info.shards.size(), info.samples, info.classes(), contents.bytes,
      format_bytes(contents.bytes), skipped.empty() ? "0" : printable(skipped),
      format_hash(info.fingerprint));
  if (contents.fields) print_fields(*contents.fields);
  print_classes(info, count_classes(dataset));
  return ExitStatus::done;
}

}  // namespace tarmill::shardtool::commands
