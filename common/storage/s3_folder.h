#pragma once

#include "common/storage/writable_folder.h"

namespace tarmill::storage {

/// A `WritableFolder` at `s3://BUCKET/PATH`. A large file goes up as a multipart upload, several
/// parts at a time, and a request that fails is tried a few more times.
[[nodiscard]] std::unique_ptr<WritableFolder> open_s3_folder(const std::string& name,
                                                             double timeout_seconds);

}  // namespace tarmill::storage
