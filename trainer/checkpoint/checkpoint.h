#pragma once

#include <optional>

#include "common/base/atomic_file.h"
#include "trainer/checkpoint/progress.h"
#include "trainer/weights/snapshot.h"

namespace tarmill::trainer::checkpoint {

/// A run's whole state. It is stored as a safetensors file with a checksum: see docs/formats.md.
struct Checkpoint {
  Progress progress;
  weights::Snapshot snapshot;
};

/// Writes `file`, and leaves publishing it to the caller.
void write_checkpoint(const Checkpoint& checkpoint, const AtomicFile& file);

/// Tells a checkpoint from a plain file of weights, by the header alone.
[[nodiscard]] bool is_checkpoint(const Path& path);

struct CheckpointHeader {
  Progress progress;
  std::uint64_t hash = 0;  // Tells checkpoints apart, since the header has the checksum.
};

/// Reads the header alone, and so cannot check it. Empty if it is not one that we can read.
[[nodiscard]] std::optional<CheckpointHeader> peek_at_checkpoint(const File& file);

/// Throws `DataError` if the file is damaged, and `UsageError` if it holds only weights or has
/// another format version.
[[nodiscard]] Checkpoint read_checkpoint(const Path& path);

}  // namespace tarmill::trainer::checkpoint
