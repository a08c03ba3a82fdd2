#pragma once

#include <string>

#include "common/base/file.h"

namespace tarmill::trainer::metrics {

/// Call when a training command has ended with `status`. If that is a failure, and nobody goes on
/// with the run, its log gets an `error` event. Does nothing in a folder that holds no run, and
/// never throws an `Error`. Returns whether it added the event.
bool record_failure(const Path& run, ExitStatus status, const std::string& message);

}  // namespace tarmill::trainer::metrics
