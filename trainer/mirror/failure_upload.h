#pragma once

#include "trainer/config/train_config.h"

namespace tarmill::trainer::mirror {

/// Gives the mirror the `error` event that was added to the run folder after its last leader had
/// gone. Does nothing if the run has no mirror, or goes on elsewhere. Returns within seconds.
void upload_failure(const config::TrainConfig& config);

}  // namespace tarmill::trainer::mirror
