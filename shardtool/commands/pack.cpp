#include "shardtool/commands/pack.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <mutex>

#include "common/base/hash.h"
#include "common/base/log.h"
#include "common/base/text.h"
#include "common/shards/tar_writer.h"
#include "shardtool/files/archives.h"
#include "shardtool/pack/transcode.h"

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

// As in "10 classes" or "no classes, 5 captions and 5 .json files".
std::string describe_contents(const sources::Source& source) {
  std::vector<std::string> parts{
      source.classes.empty() ? "no classes" : fmt::format("{} classes", source.classes.size())};
  const auto add_count = [&](std::string_view field, std::string_view noun) {
    const auto has_it = [&](const sources::SourceSample& sample) {
      return sample.annotations.has(field);
    };
    const auto count = std::ranges::count_if(source.samples.train, has_it) +
                       std::ranges::count_if(source.samples.val, has_it);
    if (count > 0) parts.push_back(count_of(count, noun));
  };
  add_count(sources::kCaptionField, "caption");
  add_count(sources::kJsonField, ".json file");
  if (parts.size() == 1) return parts.front();
  return fmt::format("{} and {}", fmt::join(parts.begin(), parts.end() - 1, ", "), parts.back());
}

void warn_about_classes(const sources::Source& source) {
  if (source.classes.empty()) return;
  for (const shards::Split split : shards::kSplits) {
    std::vector<bool> present(source.classes.size());
    for (const sources::SourceSample& sample : source.samples[split]) present[sample.label] = true;
    const auto lacking = std::ranges::count(present, false);
    if (source.samples[split].empty() || lacking == 0) continue;
    log::warning("{} of the {} classes {} no {} images, such as '{}'.", lacking, present.size(),
                 lacking == 1 ? "has" : "have",
                 split == shards::Split::train ? "training" : "validation",
                 source.classes[static_cast<std::size_t>(std::ranges::find(present, false) -
                                                         present.begin())]);
  }
  if (source.classes.size() == 1) {
    log::warning(
        "the only class is '{}'. If that folder holds the classes, pack it instead. If there are "
        "none, add --classes none.",
        source.classes.front());
  }
}

void split_and_shuffle(sources::Source& source, const PackOptions& options) {
  const RngKey key(options.output.seed, RngPurpose::pack);
  if (!source.has_own_splits) {
    pack::hold_out(source, options.val_share.value_or(0.1), key.fork(0));
    if (source.classes.empty() && !options.val_share && !source.samples.val.empty())
      log::info("a tenth of the images is held out for validation; --val-share 0 holds out none");
  } else if (options.val_share) {
    log::warning("--val-share is ignored, because the source has its own splits.");
  }
  Random(key.fork(1)).shuffle(source.samples.train);
  // Validation is shuffled too, so that the first few samples, which `eval.samples` takes, are a
  // fair selection.
  Random(key.fork(2)).shuffle(source.samples.val);
}

// A sample's key is plain ASCII with no dot, and short enough for a ustar header.
std::string key_for(const sources::SourceSample& sample) {
  constexpr std::size_t kMaxNameBytes = 64;
  std::string name = sample.name.substr(0, kMaxNameBytes);
  std::ranges::replace_if(name, [](char c) { return !is_alphanumeric(c) && c != '-'; }, '_');
  return fmt::format("{:08}_{}", sample.position, name);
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

/// Reads and transcodes samples, and counts the changed and damaged ones. `load` is thread-safe.
class SampleLoader {
 public:
  SampleLoader(pack::TranscodeOptions options, bool has_labels)
      : options_(options), has_labels_(has_labels) {}

  pack::PackedSample load(const sources::SourceSample& sample) {
    thread_local image::Decoder decoder;
    pack::PackedSample packed{.key = key_for(sample)};
    Bytes image = sample.read();
    try {
      if (auto changed = pack::transcode(image, options_, decoder)) {
        image = std::move(changed->bytes);
        const std::scoped_lock lock(mutex_);
        shrunk_ += changed->is_shrunk ? 1 : 0;
        turned_ += changed->is_turned ? 1 : 0;
      }
    } catch (const image::BadImage&) {
      const std::scoped_lock lock(mutex_);
      warnings_.note("damaged (kept, but they will have weight 0; shardtool verify says why)",
                     packed.key);
    }
    if (has_labels_) {
      const std::string label = std::to_string(sample.label);
      packed.members.push_back({.field = "cls", .data = {label.begin(), label.end()}});
    }
    const std::string field(image::image_field(image).value_or("jpg"));
    packed.members.push_back({.field = field, .data = std::move(image)});
    for (const sources::Annotation& annotation : sample.annotations.all())
      packed.members.push_back({.field = std::string(annotation.field), .data = annotation.read()});
    return packed;
  }

  void report() const {
    warnings_.warn();
    if (shrunk_ > 0) log::info("shrank {}", count_of(shrunk_, "image"));
    if (turned_ > 0) log::info("turned {} upright", count_of(turned_, "image"));
  }

 private:
  const pack::TranscodeOptions options_;
  const bool has_labels_;
  std::mutex mutex_;
  std::int64_t shrunk_ = 0;
  std::int64_t turned_ = 0;
  sources::WarningCounts warnings_;
};

}  // namespace

void pack(const PackOptions& options) {
  pack::require_plain_name(options.output.name);
  for (const Path& path : options.sources) {
    if (std::error_code absent; equivalent(path, options.output.folder, absent)) {
      throw UsageError("{}: is both a source and the output. Name another folder last.",
                       path.string());
    }
  }
  sources::Source source =
      sources::list_source(options.sources, options.output.folder, options.listing);
  log::info("{}: {}, with {}", options.sources.front().string(), source.layout,
            describe_contents(source));
  warn_about_classes(source);
  split_and_shuffle(source, options);

  const pack::TranscodeOptions transcoding{
      .max_side = options.max_side,
      .turns_upright = options.turns_upright.value_or(source.published_name.empty())};
  const bool has_labels = !source.classes.empty();
  SampleLoader loader(transcoding, has_labels);
  pack::PlannedDataset dataset{
      .default_name = default_name(source, options.sources),
      .classes = source.classes,
      .load = [&](shards::Split split,
                  std::size_t i) { return loader.load(source.samples[split][i]); },
      .digest = static_cast<std::uint64_t>(2 * transcoding.max_side.value_or(0) +
                                           (transcoding.turns_upright ? 1 : 0))};
  for (const shards::Split split : shards::kSplits) {
    for (const sources::SourceSample& sample : source.samples[split]) {
      dataset.sizes[split].push_back(bytes_in_tar(sample, has_labels));
      dataset.digest = hash_sample(sample, dataset.digest);
    }
  }
  pack::write_dataset(dataset, options.output);
  loader.report();
}

}  // namespace tarmill::shardtool::commands
