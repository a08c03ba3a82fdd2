#pragma once

#include "trainer/mirror/folder_sync.h"

namespace tarmill::trainer::mirror {

/// Takes the mirror, and gives the run folder its events, its recipe if the folder has none, and
/// its newest checkpoint if that is further on than the folder's. `vet` may refuse that checkpoint.
///
/// Throws `LeaseRefused`, or `UsageError` if the two hold different runs. A refusal changes
/// neither.
void restore_run_folder(FolderSync& sync,
                        const std::function<void(const checkpoint::Progress&)>& vet,
                        const std::stop_token& stop);

}  // namespace tarmill::trainer::mirror
