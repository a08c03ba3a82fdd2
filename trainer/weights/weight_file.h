#pragma once

#include "common/base/file.h"
#include "common/base/json.h"
#include "trainer/weights/snapshot.h"

namespace tarmill::trainer::weights {

/// Reads the model's tensors from a safetensors file, or from one that `torch.save` wrote, under
/// the names that the bare model has. Real numbers become f32, and integers i64. Runs no code from
/// the file. Throws `DataError`, which names the file, says what it is, and gives the remedy.
[[nodiscard]] Snapshot read_weights(const Path& path);
[[nodiscard]] Snapshot read_weights(const File& file);

/// Throws `UsageError` unless `path` ends in `.safetensors`, `.pth` or `.pt`.
void check_weights_name(const Path& path);

/// Atomically writes all of `weights` under their own names, in the format of `path`'s extension.
/// A `description` that is not null goes into a safetensors file, and beside any other.
void write_weights(const Snapshot& weights, const Path& path, const Json& description = {});

/// The description that `write_weights` was given; null if there is none. One that lies beside
/// other weights than its own is left out, with a warning.
[[nodiscard]] Json read_description(const Path& path);

}  // namespace tarmill::trainer::weights
