#pragma once

#include <functional>

#include "trainer/checkpoint/checkpoint_directory.h"
#include "trainer/mirror/mirror_writer.h"

namespace tarmill::trainer::mirror {

/// Runs a change to the run folder under its lease, while no event is being appended.
using ChangeFolder = std::function<void(const std::function<void()>& change)>;

/// What the leader knows of the run that its folder holds.
struct RunFacts {
  checkpoint::Lineage lineage;
  int keep = 1;  // `checkpoints.keep`
};

/// Brings a mirror up to date with a run folder, which it mostly only reads. One thread uses it.
class FolderSync {
 public:
  /// The events that `run` has now count as an earlier leader's.
  FolderSync(std::unique_ptr<MirrorWriter> writer, Path run, ChangeFolder change_folder);

  [[nodiscard]] MirrorWriter& writer() { return *writer_; }
  [[nodiscard]] const Path& run() const { return run_; }
  [[nodiscard]] const checkpoint::CheckpointDirectory& checkpoints() const { return checkpoints_; }
  void change_folder(const std::function<void()>& change) const { change_folder_(change); }

  /// Makes the folder's events begin with the mirror's. Call it after taking the mirror.
  void adopt_events(const std::stop_token& stop);

  /// Whether the folder has a checkpoint that `upload` has not dealt with.
  [[nodiscard]] bool has_new_checkpoint() const { return look_at_checkpoints() != uploaded_; }

  /// Uploads what the mirror lacks, the newest checkpoint first, and prunes it. Once `hurry` is
  /// requested, a checkpoint that is less than half sent makes way for a newer one: the call throws
  /// `Cancelled`.
  void upload(const RunFacts& facts, const std::stop_token& hurry, const std::stop_token& stop);

  /// Uploads the folder's new events, if its log begins with the mirror's.
  void upload_events_alone(const std::stop_token& stop);

 private:
  /// The checkpoints in the folder. The newest may be written again under the same name.
  struct Listing {
    std::vector<std::int64_t> samples;
    FileStatus newest;

    bool operator==(const Listing&) const = default;
  };

  [[nodiscard]] Listing look_at_checkpoints() const;
  [[nodiscard]] std::uint64_t events_size() const;
  [[nodiscard]] std::string read_events(std::uint64_t start, std::uint64_t end) const;
  [[nodiscard]] std::size_t count_pieces_in_folder(std::size_t first) const;
  void upload_checkpoint(std::int64_t samples, const RunFacts& facts,
                         const std::function<bool()>& is_outdated, const std::stop_token& stop);
  [[nodiscard]] bool would_be_pruned(std::int64_t samples, int keep) const;
  void prune(const RunFacts& facts);
  void upload_events(std::uint64_t end, const std::stop_token& stop);
  void upload_recipe(const std::stop_token& stop);

  const std::unique_ptr<MirrorWriter> writer_;
  const Path run_;
  const ChangeFolder change_folder_;
  const checkpoint::CheckpointDirectory checkpoints_;
  std::uint64_t own_events_from_;
  std::optional<Listing> uploaded_;
  std::optional<checkpoint::Progress> newest_;  // Of the newest checkpoint that we have mirrored.
};

}  // namespace tarmill::trainer::mirror
