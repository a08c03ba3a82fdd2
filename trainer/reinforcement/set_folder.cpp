#include "trainer/reinforcement/set_folder.h"

#include <fmt/ranges.h>

#include "common/base/atomic_file.h"
#include "common/shards/index_file.h"
#include "common/shards/index_store.h"
#include "common/shards/scan.h"
#include "common/storage/location.h"
#include "trainer/reinforcement/sidecars.h"

namespace tarmill::trainer::reinforcement {
namespace {

using tarmill::reinforcement::encode_set_manifest;
using tarmill::reinforcement::kSetManifestName;
using tarmill::reinforcement::kUnfinishedSetName;
using tarmill::reinforcement::read_set_manifest;
using tarmill::reinforcement::SetManifest;
using tarmill::reinforcement::sidecar_fields;
using tarmill::reinforcement::sidecar_name;

std::optional<SetManifest> manifest_at(const Path& path) {
  const auto file = storage::find_object(storage::name_for_path(path));
  return file ? std::optional(read_set_manifest(*file)) : std::nullopt;
}

std::uint64_t checked_digest(const Path& sidecar, const shards::ShardSummary& shard) {
  try {
    const shards::ShardIndex index = shards::read_index(
        *storage::open_object(storage::name_for_path(shards::index_beside(sidecar))));
    if (index.signature !=
            shards::signature_of(*storage::open_object(storage::name_for_path(sidecar))) ||
        std::ssize(index.samples) != shard.samples) {
      throw DataError("it does not match its index or its shard");
    }
    return shards::narrow_digest(index);
  } catch (const DataError& error) {
    throw DataError("{}: {}. Delete it, and run the same command again.", sidecar.string(),
                    error.what());
  }
}

}  // namespace

void begin_set(const Path& folder, const SetManifest& manifest) {
  make_folders(folder);
  // List the folder before looking for a manifest: another rank writes the manifest first, and
  // only then sidecars.
  const bool has_shards = std::ranges::any_of(list_folder(folder), [](const Path& path) {
    return storage::has_tar_extension(path.filename().string());
  });
  auto begun = manifest_at(folder / kUnfinishedSetName);
  if (!begun) begun = manifest_at(folder / kSetManifestName);
  if (!begun && has_shards) {
    throw UsageError("{}: already holds other shards. Give the set a folder of its own.",
                     folder.string());
  }
  if (!begun) {
    write_atomically(folder / kUnfinishedSetName, bytes_of(encode_set_manifest(manifest)));
  } else if (const auto keys = begun->differences_from(manifest); !keys.empty()) {
    throw UsageError(
        "{}: holds a reinforcement set that differs in its {}. Give another folder, or delete this "
        "one.",
        folder.string(), fmt::join(keys, ", "));
  }
}

bool has_sidecar(const Path& folder, std::size_t shard) {
  const Path sidecar = folder / sidecar_name(shard);
  return path_exists(sidecar) && path_exists(shards::index_beside(sidecar));
}

void write_sidecar_index(const Path& sidecar) {
  const shards::ShardIndex index =
      shards::scan_shard(*storage::open_object(storage::name_for_path(sidecar)),
                         {.depth = shards::ScanDepth::checksums, .fields = sidecar_fields()});
  write_atomically(shards::index_beside(sidecar), shards::encode_index(index));
}

void finish_set(const Path& folder) {
  auto manifest = manifest_at(folder / kUnfinishedSetName);
  if (!manifest) manifest = manifest_at(folder / kSetManifestName);
  if (!manifest) throw DataError("{}: no reinforcement set was begun here.", folder.string());
  const std::vector<std::uint64_t> listed = std::exchange(manifest->sidecars, {});
  for (std::size_t i = 0; i < manifest->shards.size(); ++i) {
    if (!has_sidecar(folder, i)) {
      throw DataError("{}: the sidecar of {} is not there yet. Run the same command again.",
                      folder.string(), manifest->shards[i].name);
    }
    manifest->sidecars.push_back(checked_digest(folder / sidecar_name(i), manifest->shards[i]));
  }
  if (manifest->sidecars == listed) return;
  write_atomically(folder / kSetManifestName, bytes_of(encode_set_manifest(*manifest)));
  std::error_code ignored;  // A leftover file does no harm.
  std::filesystem::remove(folder / kUnfinishedSetName, ignored);
}

}  // namespace tarmill::trainer::reinforcement
