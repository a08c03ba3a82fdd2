#pragma once

#include "common/storage/object.h"

/// `s3://BUCKET/KEY`, at Amazon or at any endpoint that speaks its protocol.
namespace tarmill::storage {

[[nodiscard]] std::unique_ptr<Object> open_s3(const std::string& name,
                                              const StorageOptions& options);

[[nodiscard]] std::vector<std::string> list_s3(const std::string& folder, const std::string& prefix,
                                               const StorageOptions& options,
                                               const std::stop_token& stop = {});

}  // namespace tarmill::storage
