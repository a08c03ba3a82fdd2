#pragma once

#include <optional>

#include "trainer/loop/run_writer.h"
#include "trainer/mirror/uploader.h"

namespace tarmill::trainer::loop {

/// The state that a group starts from when no rank holds one.
struct InitialState {
  checkpoint::Progress progress;
  std::optional<weights::Snapshot> snapshot;  // Empty for fresh weights.
  bool resumed = false;
};

/// Reads the newest whole checkpoint of the run, else the one that `from` names, else starts
/// afresh. Throws `UsageError` if `requested` may not continue it. Changes the folder only to set
/// damaged checkpoints aside, and to add what is further on in the mirror of `uploader`, which may
/// be null.
[[nodiscard]] InitialState open_run(const Path& run, const RunWriter& writer,
                                    mirror::Uploader* uploader,
                                    const config::RequestedConfig& requested,
                                    const std::optional<Path>& from, const std::stop_token& stop);

/// Whether the run folder or the mirror shows that the run has reached the length in `config`.
/// Needs no lease. `epoch` is the dataset's size.
[[nodiscard]] bool has_finished(const config::TrainConfig& config, std::int64_t epoch);

}  // namespace tarmill::trainer::loop
