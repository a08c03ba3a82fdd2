#include "shardtool/pack/image_matches.h"

#include <algorithm>
#include <array>
#include <unordered_map>

#include "common/base/hash.h"
#include "common/base/parallel.h"
#include "shardtool/files/unicode.h"
#include "shardtool/pack/sample_loader.h"

namespace tarmill::shardtool::pack {
namespace {

/// What two images must have in common to be paired.
struct Likeness {
  bool path = false;
  bool content = false;
  bool name = false;
  bool annotations = false;  // The label and the caption.
};

struct Traits {
  std::string_view path;
  std::uint64_t content = 0;
  std::string name;
  std::uint64_t label = 0;
  std::uint64_t caption = 0;

  [[nodiscard]] std::uint64_t hash(Likeness by) const {
    const std::array numbers{by.content ? content : 0, by.annotations ? label : 0,
                             by.annotations ? caption : 0};
    const std::string text = (by.path ? files::composed(path) : "") + '/' + (by.name ? name : "");
    return hash_bytes(bytes_of(text), hash_bytes(bytes_of<std::uint64_t>(numbers)));
  }
};

Traits traits_of(const PackedImage& image) {
  return {image.path, image.hash, image.key.substr(image.key.find('_') + 1), image.label,
          image.caption_hash};
}

Traits traits_of(const SourceImage& image) {
  const sources::SourceSample& sample = *image.sample;
  return {sample.path, image.hash, name_in_key(sample), sample.label, image.caption_hash};
}

// Pairs the images that are still single, and takes those it pairs out of `packed`.
void pair_by(Likeness by, std::span<SourceImage> images, std::vector<const PackedImage*>& packed) {
  std::unordered_multimap<std::uint64_t, const PackedImage**> waiting;
  for (const PackedImage*& image : packed) {
    if (!by.path || !image->path.empty()) waiting.emplace(traits_of(*image).hash(by), &image);
  }
  for (SourceImage& image : images) {
    if (image.packed != nullptr || waiting.empty()) continue;
    if (const auto found = waiting.extract(traits_of(image).hash(by)))
      image.packed = std::exchange(*found.mapped(), nullptr);
  }
  std::erase(packed, nullptr);
}

void pair_by_content(std::span<SourceImage> images, std::vector<const PackedImage*>& packed) {
  pair_by({.content = true, .name = true, .annotations = true}, images, packed);
  pair_by({.content = true, .annotations = true}, images, packed);
  pair_by({.content = true}, images, packed);
}

// Hashes the images that are still single, as they are or else as they would be stored.
void hash_images(std::span<SourceImage> images, const TranscodeOptions* transcoding) {
  ProgressBar bar("comparing", images.size());
  for_each_in_parallel(images.size(), file_threads(), [&](std::size_t i) {
    bar.advance();
    if (images[i].packed != nullptr) return;
    const Bytes file = images[i].sample->read();
    try {
      const Bytes stored = transcoding == nullptr ? Bytes() : transcode(file, *transcoding).bytes;
      images[i].hash = hash_bytes(stored.empty() ? file : stored);
    } catch (const image::BadImage&) {
      images[i].hash = hash_bytes(file);
    }
  });
}

}  // namespace

std::vector<SourceImage> match_images(shards::PerSplit<std::vector<sources::SourceSample>>& samples,
                                      const PackedDataset& packed,
                                      const TranscodeOptions& transcoding) {
  std::vector<SourceImage> images;
  for (const shards::Split split : shards::kSplits) {
    for (sources::SourceSample& sample : samples[split]) {
      const auto annotations = sample.annotations.all();
      const auto caption =
          std::ranges::find(annotations, sources::kCaptionField, &sources::Annotation::field);
      images.push_back({.sample = &sample,
                        .split = split,
                        .caption_hash = caption == annotations.end() ? 0 : caption->hash});
    }
  }
  hash_images(images, nullptr);
  std::vector<const PackedImage*> single;
  single.reserve(packed.images.size());
  for (const PackedImage& image : packed.images) single.push_back(&image);
  pair_by({.path = true, .content = true, .annotations = true}, images, single);
  pair_by({.path = true, .content = true}, images, single);
  // Content goes before a path alone, since renumbering files gives old paths to other images.
  pair_by_content(images, single);
  pair_by({.path = true}, images, single);

  // With no origins, all that is known of an image that was shrunk or turned is the result.
  std::erase_if(single, [](const PackedImage* image) { return !image->path.empty(); });
  if (single.empty()) return images;
  hash_images(images, &transcoding);
  pair_by_content(images, single);
  pair_by({.name = true, .annotations = true}, images, single);
  return images;
}

}  // namespace tarmill::shardtool::pack
