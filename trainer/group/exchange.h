#pragma once

#include "trainer/group/roster.h"
#include "trainer/group/store.h"

namespace tarmill {

/// Carries out the part of `query` that concerns the store, and returns what it then holds.
[[nodiscard]] StoreView exchange(Store& store, const Query& query);

}  // namespace tarmill
