#pragma once

#include "common/storage/object.h"

/// `hf://datasets/OWNER/NAME[@REVISION]/PATH`, on the Hugging Face Hub.
///
/// The Hub rations its `/resolve/` requests. So a file's presence, size and identity come from its
/// folder's listing, and its first read resolves it to a signed address that serves later reads.
namespace tarmill::storage {

[[nodiscard]] std::unique_ptr<Object> open_hub(const std::string& name,
                                               const StorageOptions& options);

[[nodiscard]] std::vector<std::string> list_hub(const std::string& folder,
                                                const std::string& prefix,
                                                const StorageOptions& options);

}  // namespace tarmill::storage
