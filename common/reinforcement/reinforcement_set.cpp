#include "common/reinforcement/reinforcement_set.h"

#include "common/base/hash.h"
#include "common/base/text.h"
#include "common/shards/index_file.h"
#include "common/storage/location.h"
#include "common/storage/secrets.h"

namespace tarmill::reinforcement {
namespace {

void require_same_shards(const std::string& set, const SetManifest& manifest,
                         const shards::Dataset& images) {
  const std::vector<shards::ShardSummary>& made_for = manifest.shards;
  const std::vector<shards::ShardSummary>& given = images.info().shards;
  const auto [theirs, ours] = std::ranges::mismatch(
      made_for, given, [](const shards::ShardSummary& a, const shards::ShardSummary& b) {
        return a.samples == b.samples && a.fingerprint == b.fingerprint;
      });
  if (theirs == made_for.end() && ours == given.end()) return;
  const auto describe = [](const shards::ShardSummary& shard) {
    return fmt::format("{} ({}, fingerprint {})", shard.name, count_of(shard.samples, "sample"),
                       format_hash(shard.fingerprint));
  };
  throw UsageError(
      "{}: the reinforcement set was made for other shards: for {}, where data.train has {}. Train "
      "on the shards that it was made for, or make a set for these with tarmill reinforce.",
      set, theirs == made_for.end() ? "no more" : describe(*theirs),
      ours == given.end() ? "no more" : describe(*ours));
}

SetManifest manifest_for(const std::string& folder, const shards::Dataset& images,
                         const storage::StorageOptions& storage) {
  const std::string set = storage::without_secrets(folder);
  const auto file =
      storage::find_object(storage::name_in(folder, kSetManifestName), storage.for_first_contact());
  if (!file && storage::find_object(storage::name_in(folder, kUnfinishedSetName),
                                    storage.for_first_contact())) {
    throw UsageError(
        "{}: the reinforcement set is incomplete. Run its tarmill reinforce command again, which "
        "goes on where it stopped.",
        set);
  }
  if (!file) {
    throw UsageError(
        "{}: is no reinforcement set, since it has no {}. In objective.sets, name a folder that "
        "tarmill reinforce wrote.",
        set, kSetManifestName);
  }
  SetManifest manifest = read_set_manifest(*file);
  if (manifest.sidecars.size() != manifest.shards.size()) {
    throw DataError("{}: does not list a sidecar for each shard. Copy it again.", file->name());
  }
  require_same_shards(set, manifest, images);
  return manifest;
}

shards::Dataset open_sidecars(const std::string& folder, std::size_t count,
                              shards::ShardAccess access) {
  shards::ShardNames names;
  for (std::size_t i = 0; i < count; ++i)
    names.shards.push_back(storage::name_in(folder, sidecar_name(i)));
  access.fields = sidecar_fields();
  access.indexes.reset();
  return {names, access};
}

}  // namespace

ReinforcementSet::ReinforcementSet(const std::string& folder, const shards::Dataset& images,
                                   const shards::ShardAccess& access)
    : name_(storage::without_secrets(folder)),
      manifest_(manifest_for(folder, images, access.storage)),
      chain_(manifest_.chain()),
      format_(manifest_.format()),
      sidecars_(open_sidecars(folder, manifest_.shards.size(), access)) {
  for (std::size_t i = 0; i < manifest_.shards.size(); ++i) check_sidecar(i, images);
}

std::uint64_t ReinforcementSet::fingerprint() const {
  return hash_bytes(bytes_of(encode_set_manifest(manifest_)));
}

void ReinforcementSet::check_sidecar(std::size_t shard, const shards::Dataset& images) const {
  const shards::Shard& sidecar = sidecars_.shards()[shard];
  // The sidecars before this one have as many samples as their shards, so both start at `number`.
  std::int64_t number = shard == 0 ? 0 : images.ends()[shard - 1];
  const auto key_in = [&](const shards::Dataset& dataset) {
    return number < dataset.ends()[shard] ? fmt::format("'{}'", dataset[number].key()) : "no more";
  };
  const auto [common_end, end] = std::minmax(sidecars_.ends()[shard], images.ends()[shard]);
  for (; number < common_end && member(number).key() == images[number].key(); ++number) {
    if (const std::size_t size = member(number).find()->size; size != format_.member_bytes()) {
      throw_damaged_member(member(number),
                           fmt::format("it has {} bytes, not {}", size, format_.member_bytes()));
    }
  }
  if (number < end) {
    throw DataError("{}: has {} where {} has {}. Copy the set again, or make it anew.",
                    sidecar.object->name(), key_in(sidecars_),
                    images.shards()[shard].object->name(), key_in(images));
  }
  if (sidecar.index.has_checksums &&
      shards::narrow_digest(sidecar.index) != manifest_.sidecars[shard]) {
    throw DataError("{}: is not the sidecar that {} lists. Copy the set again, or make it anew.",
                    sidecar.object->name(), kSetManifestName);
  }
}

void throw_damaged_member(const shards::SampleRef& member, std::string_view why) {
  throw DataError("{}: '{}.dr' cannot be replayed: {}. Copy the set again, or make it anew.",
                  member.shard_name(), member.key(), why);
}

}  // namespace tarmill::reinforcement
