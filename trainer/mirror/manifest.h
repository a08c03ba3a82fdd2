#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "trainer/mirror/mirror.h"

namespace tarmill::trainer::mirror {

/// One of a mirror's `files/`.
struct StoredFile {
  std::string name;
  std::uint64_t size = 0;
  std::uint64_t hash = 0;  // Of its bytes, or of a checkpoint's header, which has a checksum.

  bool operator==(const StoredFile&) const = default;
};

struct StoredCheckpoint {
  StoredFile file;
  std::int64_t samples = 0;
  double seconds = 0;       // The run's training time.
  std::uint64_t start = 0;  // The start that wrote it: see `Lineage`.

  bool operator==(const StoredCheckpoint&) const = default;
};

/// What a mirror holds. A manifest is written after the files that it names are whole, and only
/// the newest manifest counts. So a reader never meets a torn upload, or a mix of two writers.
struct Manifest {
  std::uint64_t run = 0;
  std::uint64_t start = 0;                    // The writer's latest start.
  std::vector<StoredCheckpoint> checkpoints;  // Oldest first.
  std::int64_t best = -1;                     // The samples of the one that evaluated best.
  std::vector<StoredFile> events;             // The pieces of `events.jsonl`, in order.
  std::optional<StoredFile> recipe;

  bool operator==(const Manifest&) const = default;

  [[nodiscard]] std::vector<std::string> file_names() const;
};

[[nodiscard]] std::string encode_manifest(const Manifest& manifest);

/// Reads the newest manifest that is whole. Empty if the mirror has never held anything. Throws
/// `UsageError` for a newer format, and `DataError` if files are there and no manifest is.
[[nodiscard]] std::optional<Manifest> read_manifest(const Mirror& mirror,
                                                    const std::stop_token& stop);

}  // namespace tarmill::trainer::mirror
