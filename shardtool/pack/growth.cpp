#include "shardtool/pack/growth.h"

#include <algorithm>
#include <numeric>
#include <unordered_map>
#include <unordered_set>

#include "common/base/log.h"
#include "common/base/text.h"
#include "shardtool/pack/image_matches.h"
#include "shardtool/sources/classes.h"

namespace tarmill::shardtool::pack {
namespace {

void report_differences(const sources::Source& source, const PackedDataset& packed,
                        std::span<const SourceImage> images) {
  sources::WarningCounts warnings;
  std::vector<bool> is_present(packed.images.size());
  std::int64_t relabelled = 0;
  std::string example;
  for (const SourceImage& image : images) {
    if (image.packed == nullptr) continue;
    is_present[static_cast<std::size_t>(image.packed - packed.images.data())] = true;
    const sources::SourceSample& sample = *image.sample;
    const std::string& shown = sample.path.empty() ? image.packed->key : sample.path;
    if (image.is_changed()) warnings.note("changed (the dataset keeps the old version)", shown);
    if (source.has_own_splits && image.split != image.packed->split)
      warnings.note("now in the other split (they keep the old one)", shown);
    if (sample.label == image.packed->label) continue;
    example = fmt::format("{} ('{}', and now '{}')", shown, source.classes[image.packed->label],
                          source.classes[sample.label]);
    warnings.note("now in another class (they keep the old label)", example);
    ++relabelled;
  }
  // So many mean that the classes were found in another way, and the new labels would be wrong too.
  if (2 * relabelled > std::ranges::count(is_present, true)) {
    throw DataError(
        "{}: most of its images have another class in the source, such as {}. Give the --classes "
        "that it was packed with, or pack into a new folder.",
        packed.folder, example);
  }
  for (std::size_t i = 0; i < packed.images.size(); ++i) {
    const PackedImage& image = packed.images[i];
    if (!is_present[i]) {
      warnings.note("removed from the source (they stay in the dataset)",
                    image.path.empty() ? image.key : image.path);
    }
  }
  warnings.warn();
}

// Counts as `hold_out` does: with no classes, an image counts once however many captions it has.
LabelCounts count_packed(const PackedDataset& packed) {
  const std::vector<std::int64_t> zeros(std::max<std::size_t>(packed.classes.size(), 1));
  LabelCounts counts{zeros, zeros};
  std::unordered_set<std::uint64_t> seen;
  for (const PackedImage& image : packed.images) {
    if (!packed.classes.empty() || seen.insert(image.hash).second)
      ++counts[image.split][image.label];
  }
  return counts;
}

double share_held_out(const LabelCounts& counts) {
  const auto total = [](const auto& each) { return std::reduce(each.begin(), each.end(), 0.0); };
  return total(counts.val) / std::max(total(counts.train) + total(counts.val), 1.0);
}

}  // namespace

void join_classes(sources::Source& source, const PackedDataset& packed) {
  if (source.classes.empty() != packed.classes.empty()) {
    throw DataError(
        "{}: has {}classes, unlike the source. Give the --classes that it was packed with.",
        packed.folder, packed.classes.empty() ? "no " : "");
  }
  if (!packed.classes.empty()) sources::extend_classes(source, packed.classes);
}

void keep_what_is_new(sources::Source& source, const PackedDataset& packed,
                      const TranscodeOptions& transcoding, std::optional<double> val_share,
                      RngKey key) {
  auto all = std::exchange(source.samples, {});
  const std::vector<SourceImage> images = match_images(all, packed, transcoding);
  report_differences(source, packed, images);

  std::unordered_map<std::uint64_t, shards::Split> split_by_hash;
  for (const PackedImage& image : packed.images) split_by_hash.emplace(image.hash, image.split);
  for (const SourceImage& image : images) {
    if (image.packed != nullptr) split_by_hash.emplace(image.hash, image.packed->split);
  }
  std::vector<std::pair<shards::Split, sources::SourceSample>> copies;
  for (const SourceImage& image : images) {
    if (image.packed != nullptr) continue;
    const auto original = split_by_hash.find(image.hash);
    if (original == split_by_hash.end() || source.has_own_splits) {
      source.add(image.split, std::move(*image.sample));
    } else {
      copies.emplace_back(original->second, std::move(*image.sample));
    }
  }
  std::int64_t count = std::max(std::ssize(source.samples.train), std::ssize(source.samples.val));
  if (!source.has_own_splits) {
    const LabelCounts earlier = count_packed(packed);
    hold_out(source, val_share.value_or(share_held_out(earlier)), key, earlier);
  }
  for (auto& [split, sample] : copies) {
    sample.position = count++;
    source.samples[split].push_back(std::move(sample));
  }
  for (const shards::Split split : shards::kSplits) {
    for (sources::SourceSample& sample : source.samples[split])
      sample.position += packed.next_position;
  }
  log::info("{} packed already; adding {} for training and {} for validation",
            count_of(std::ssize(packed.images), "sample"),
            format_count(std::ssize(source.samples.train)),
            format_count(std::ssize(source.samples.val)));
}

}  // namespace tarmill::shardtool::pack
