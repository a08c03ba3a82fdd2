#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <string>

#include "common/storage/object.h"

namespace tarmill::storage {

struct HubFile {
  std::uint64_t size = 0;
  std::string git_id;
  std::string lfs_id;  // Empty for a small file, which the Hub keeps in Git and serves itself.
};

/// The files of one folder, by file name.
using HubListing = std::map<std::string, HubFile>;

/// Lists the `hf://` name `folder`; empty if it is absent. The process keeps a listing for some
/// minutes, so that it serves for opening all of a dataset.
[[nodiscard]] std::shared_ptr<const HubListing> hub_listing(const std::string& folder,
                                                            const StorageOptions& options);

}  // namespace tarmill::storage
