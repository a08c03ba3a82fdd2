#include "shardtool/commands/pack.h"

#include <malloc.h>

#include <array>

#include "common/base/hash.h"
#include "common/base/log.h"
#include "common/base/text.h"
#include "common/shards/tar_writer.h"
#include "shardtool/commands/source_report.h"
#include "shardtool/files/archives.h"
#include "shardtool/pack/growth.h"
#include "shardtool/pack/sample_loader.h"

namespace tarmill::shardtool::commands {
namespace {

std::string default_name(const sources::Source& source, const std::vector<Path>& paths) {
  const bool is_one_folder = paths.size() == 1 && is_folder(paths.front());
  if (!is_one_folder && !source.published_name.empty()) return source.published_name;
  const Path path = std::filesystem::canonical(paths.front());
  if (paths.size() > 1) return path.parent_path().filename();
  if (is_one_folder) return path.filename();
  return files::is_archive(path.native())
             ? std::string(files::without_archive_extension(path.filename().native()))
             : path.stem().string();
}

std::uint64_t bytes_in_tar(const sources::SourceSample& sample, bool has_label) {
  std::uint64_t bytes = shards::TarWriter::stored_size(sample.size);
  if (has_label) bytes += shards::TarWriter::stored_size(1);
  for (const sources::Annotation& annotation : sample.annotations.all())
    bytes += shards::TarWriter::stored_size(annotation.size);
  return bytes;
}

std::uint64_t hash_sample(const sources::SourceSample& sample, std::uint64_t seed) {
  const std::array<std::uint64_t, 3> numbers{static_cast<std::uint64_t>(sample.position),
                                             sample.label, sample.size};
  std::uint64_t hash =
      hash_bytes(bytes_of(sample.name), hash_bytes(bytes_of<std::uint64_t>(numbers), seed));
  for (const sources::Annotation& annotation : sample.annotations.all())
    hash = hash_bytes(bytes_of(annotation.field), hash ^ annotation.hash);
  return hash;
}

std::uint64_t hash_options(const pack::TranscodeOptions& options) {
  const auto plain = static_cast<std::uint64_t>(2 * options.max_side.value_or(0) +
                                                (options.turns_upright ? 1 : 0));
  return options.background ? hash_bytes(*options.background, plain) : plain;
}

void hold_out_first(sources::Source& source, std::optional<double> share, RngKey key) {
  pack::hold_out(source, share.value_or(0.1), key);
  if (source.samples.val.empty()) return;
  log::info(
      "{} held out for validation; --val-share 0 holds out none. Packing again after the source "
      "has changed would draw another set, with old training images in it. To grow this dataset, "
      "use pack --add.",
      count_of(std::ssize(source.samples.val), "sample"));
}

pack::PlannedDataset plan_dataset(const sources::Source& source, pack::SampleLoader& loader,
                                  const pack::TranscodeOptions& transcoding) {
  pack::PlannedDataset dataset{
      .classes = source.classes,
      .label_lists = std::string(source.has_label_lists() ? sources::kLabelListField : ""),
      .load = [&](shards::Split split,
                  std::size_t i) { return loader.load(source.samples[split][i]); },
      .digest = hash_options(transcoding)};
  for (const shards::Split split : shards::kSplits) {
    for (const sources::SourceSample& sample : source.samples[split]) {
      dataset.sizes[split].push_back(bytes_in_tar(sample, source.has_single_labels()));
      dataset.digest = hash_sample(sample, dataset.digest);
    }
  }
  return dataset;
}

// By default glibc comes to keep up to 64 MB for each thread that has listed files.
void return_freed_memory() {
  // NOLINTBEGIN(concurrency-mt-unsafe): no other thread allocates yet.
  mallopt(M_MMAP_THRESHOLD, 4 << 20);
  mallopt(M_TRIM_THRESHOLD, 8 << 20);
  // NOLINTEND(concurrency-mt-unsafe)
}

void check_paths(const PackOptions& options) {
  pack::require_plain_name(options.output.name);
  for (const Path& path : options.sources) {
    if (std::error_code absent; equivalent(path, options.output.folder, absent)) {
      throw UsageError("{}: is both a source and the output. Name another folder last.",
                       path.string());
    }
  }
  if (options.adds && !options.listing.label_separator.empty()) {
    throw UsageError(
        "--add takes no --multi-label. Pack the new images into another folder with --classes {}, "
        "and train on both folders.",
        options.output.folder.string());
  }
  if (options.adds && !is_folder(options.output.folder)) {
    throw DataError("{}: there is no dataset to add to. Check the name, or run pack without --add.",
                    options.output.folder.string());
  }
}

}  // namespace

void pack(const PackOptions& options) {
  check_paths(options);
  return_freed_memory();
  std::optional<pack::OutputFolder> growing;
  pack::PackedDataset packed;
  if (options.adds) packed = pack::read_packed_dataset(growing.emplace(options.output.folder));
  sources::Source source =
      sources::list_source(options.sources, options.output.folder, options.listing);
  if (growing) pack::join_classes(source, packed);
  describe_source(options.sources.front(), source);
  if (source.has_own_splits && options.val_share)
    log::warning("--val-share is ignored, because the source has its own splits.");

  const pack::TranscodeOptions transcoding{
      .max_side = options.max_side,
      .turns_upright = options.turns_upright.value_or(source.published_name.empty()),
      .background = options.background};
  const RngKey key(options.output.seed, RngPurpose::pack);
  if (growing) {
    pack::keep_what_is_new(source, packed, transcoding, options.val_share, key.fork(0));
  } else {
    warn_about_classes(source);
    if (!source.has_own_splits) hold_out_first(source, options.val_share, key.fork(0));
  }
  if (options.is_dry_run) {
    for (const shards::Split split : shards::kSplits)
      fmt::print("{}: {} to write\n", name_of(split),
                 count_of(std::ssize(source.samples[split]), "sample"));
    return;
  }
  Random(key.fork(1)).shuffle(source.samples.train);
  // Validation is shuffled too, so that the first few samples, which `eval.samples` takes, are a
  // fair selection.
  Random(key.fork(2)).shuffle(source.samples.val);

  pack::SampleLoader loader(transcoding, source.has_single_labels());
  pack::PlannedDataset dataset = plan_dataset(source, loader, transcoding);
  dataset.default_name = default_name(source, options.sources);
  if (growing) {
    pack::add_to_dataset(dataset, options.output, *growing);
  } else {
    pack::write_dataset(dataset, options.output);
  }
  loader.report();
}

}  // namespace tarmill::shardtool::commands
