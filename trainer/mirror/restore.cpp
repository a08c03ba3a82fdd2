#include "trainer/mirror/restore.h"

#include <fcntl.h>
#include <unistd.h>

#include "common/base/log.h"
#include "common/base/random.h"
#include "common/base/text.h"
#include "common/recipe/recipe.h"
#include "trainer/mirror/download.h"

namespace tarmill::trainer::mirror {
namespace {

/// Unlike an `AtomicFile`, this can be read before it gets its name. It is removed with its owner,
/// or else by the next start.
struct PartialFile {
  explicit PartialFile(const Path& folder)
      : file(folder / fmt::format(".mirror.{}.partial", format_hash(unique_number())),
             O_WRONLY | O_CREAT | O_EXCL) {}
  PartialFile(const PartialFile&) = delete;
  PartialFile& operator=(const PartialFile&) = delete;
  ~PartialFile() { unlink(file.path().c_str()); }

  const File file;
};

std::optional<checkpoint::Progress> newest_in(const checkpoint::CheckpointDirectory& checkpoints) {
  try {
    auto found = checkpoints.newest();
    return found ? std::optional(std::move(found->checkpoint.progress)) : std::nullopt;
  } catch (const DataError&) {
    return std::nullopt;  // The mirror may have a good one. If not, opening the run says so.
  }
}

// Returns false if all of `candidates` are damaged.
bool restore_checkpoint(FolderSync& sync, std::span<const StoredCheckpoint> candidates,
                        const std::function<void(const checkpoint::Progress&)>& vet,
                        const std::stop_token& stop) {
  const Mirror& mirror = sync.writer().mirror();
  log::info("fetching the checkpoint at {} samples ({}) from {}",
            format_count(candidates.back().samples), format_bytes(candidates.back().file.size),
            mirror.name());
  const PartialFile partial(sync.checkpoints().folder());
  const File& file = partial.file;
  const auto progress = download_checkpoint(mirror, candidates, file, stop);
  if (!progress) return false;
  vet(*progress);
  file.sync();
  // The events go first, since a checkpoint in a run folder implies the events before it.
  sync.adopt_events(stop);
  sync.change_folder(
      [&] { rename_file(file.path(), sync.checkpoints().path(progress->task_schedule.samples)); });
  return true;
}

}  // namespace

void restore_run_folder(FolderSync& sync,
                        const std::function<void(const checkpoint::Progress&)>& vet,
                        const std::stop_token& stop) {
  MirrorWriter& writer = sync.writer();
  writer.take(MirrorLease::Watch::yes, stop);
  Manifest& manifest = writer.draft();
  const auto own = newest_in(sync.checkpoints());
  // A run that died before its first checkpoint has nothing to protect.
  if (own && own->lineage.run != manifest.run && manifest.checkpoints.empty()) {
    manifest = {};
  } else if (own && own->lineage.run != manifest.run) {
    throw UsageError(
        "{}: mirrors another run than the one in {}. Name another mirror with checkpoints.mirror, "
        "or go on with the mirror's run in another folder with run=FOLDER.",
        writer.mirror().name(), sync.run().string());
  }

  const std::span<StoredCheckpoint> further(
      std::ranges::upper_bound(manifest.checkpoints, own ? own->task_schedule.samples : -1, {},
                               &StoredCheckpoint::samples),
      manifest.checkpoints.end());
  if (!further.empty() && !restore_checkpoint(sync, further, vet, stop) && !own)
    throw_all_damaged(writer.mirror());
  sync.adopt_events(stop);

  const Path saved = sync.run() / recipe::kSavedRecipeName;
  if (manifest.recipe && is_absent(saved)) {
    const std::string text = writer.mirror().read(Area::files, manifest.recipe->name, stop);
    sync.change_folder([&] { write_atomically(saved, bytes_of(text)); });
  }
}

}  // namespace tarmill::trainer::mirror
