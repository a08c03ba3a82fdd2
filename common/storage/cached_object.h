#pragma once

#include <memory>

#include "common/storage/cache.h"
#include "common/storage/object.h"

namespace tarmill::storage {

/// Wraps `inner` so that its bytes are kept in `cache` as they are read, while the cache has room.
/// A failure of the cache never fails a read. With no cache or no folder, this returns `inner`.
[[nodiscard]] std::unique_ptr<Object> through_cache(std::unique_ptr<Object> inner,
                                                    std::shared_ptr<Cache> cache);

}  // namespace tarmill::storage
