#include "shardtool/pack/packed_dataset.h"

#include <algorithm>

#include "common/base/hash.h"
#include "common/base/json.h"
#include "common/base/text.h"
#include "common/shards/origins_file.h"
#include "common/shards/shard_set.h"
#include "common/storage/location.h"

namespace tarmill::shardtool::pack {
namespace {

// Another program's manifest may say more than we would write back.
bool is_ours(const Path& manifest) {
  const File file = File::for_reading(manifest);
  return Json::parse(file.read_all(file.status().size)).contains("tarmill_version");
}

std::uint64_t hash_of(const shards::Shard& shard, const shards::MemberRecord* member) {
  if (member == nullptr) return 0;
  if (shard.index.has_checksums) return member->checksum;
  Bytes stored(member->size);
  shard.object->read(member->offset, stored, {});
  return hash_bytes(stored);
}

void add_images_of(const std::string& name, const shards::Shard& shard, shards::Split split,
                   PackedDataset& dataset) {
  shards::OriginsByKey origins = shards::find_origins(name, shard.index.signature);
  for (std::size_t i = 0; i < shard.index.samples.size(); ++i) {
    const std::int32_t label = std::max(shard.index.samples[i].label, 0);
    if (std::cmp_greater_equal(label, std::max<std::size_t>(dataset.classes.size(), 1))) {
      throw DataError("{}: has the label {}, and {} lists {} classes. Copy both again.", name,
                      label, shards::kManifestName, dataset.classes.size());
    }
    PackedImage image{.split = split,
                      .label = static_cast<std::uint32_t>(label),
                      .key = std::string(shard.index.key(i)),
                      .caption_hash = hash_of(shard, shard.index.find(i, {"txt"}))};
    if (const auto origin = origins.find(image.key); origin != origins.end()) {
      image.path = std::move(origin->second.path);
      image.hash = origin->second.hash;
    } else {
      image.hash = hash_of(shard, shard.index.find(i, {}));
    }
    const auto position = parse_integer(image.key.substr(0, image.key.find('_')));
    if (position >= dataset.next_position && position < INT64_MAX / 2)
      dataset.next_position = position.value_or(0) + 1;
    dataset.images.push_back(std::move(image));
  }
}

}  // namespace

PackedDataset read_packed_dataset(const OutputFolder& folder) {
  const std::optional<shards::Manifest>& manifest = folder.manifest();
  if (!manifest || path_exists(folder.path() / shards::kUnfinishedMarker)) {
    throw DataError("{}: holds no finished dataset to add to. Run pack without --add first.",
                    folder.path().string());
  }
  if (!is_ours(folder.path() / shards::kManifestName) ||
      !manifest->splits.train.alt_label.empty() || !manifest->label_lists.empty()) {
    throw DataError(
        "{}: was not made by shardtool pack, or has lists of labels, so nothing is added to it. "
        "Pack the new images into another folder, and name both as sources.",
        folder.path().string());
  }
  PackedDataset dataset{.folder = folder.path(), .classes = manifest->classes};
  for (const shards::Split split : shards::kSplits) {
    shards::ShardNames names;
    for (const std::string& filename : manifest->splits[split].filenames)
      names.shards.push_back(storage::name_for_path(folder.path() / filename));
    auto name = names.shards.begin();
    shards::visit_shards(
        names, {.members = shards::Members::as_indexed}, "reading indexes",
        [&](const auto& shard) { add_images_of(*name++, *shard, split, dataset); });
  }
  return dataset;
}

}  // namespace tarmill::shardtool::pack
