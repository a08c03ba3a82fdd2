#pragma once

#include "common/storage/writable_folder.h"

namespace tarmill::storage {

/// A `WritableFolder` on a disk, a network file system or a mounted bucket.
[[nodiscard]] std::unique_ptr<WritableFolder> open_mounted_folder(const std::string& name);

}  // namespace tarmill::storage
