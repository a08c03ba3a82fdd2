#pragma once

#include <string>

#include "common/storage/object.h"

namespace tarmill::trainer::config {

/// Where a copy of the run is kept.
struct MirrorConfig {
  std::string name;          // A path, or `s3://BUCKET/PATH`.
  double grace_seconds = 0;  // How long a stop waits for the last upload.
  storage::StorageOptions storage;
};

}  // namespace tarmill::trainer::config
