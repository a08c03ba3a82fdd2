#pragma once

#include <cstddef>
#include <functional>

namespace tarmill {

/// Calls `work(0)` … `work(count - 1)` on up to `threads` threads, starting them in order. After a
/// failure no more are started, and the lowest-numbered failure is rethrown, so that the user
/// sees the same error on every run. `threads` may exceed the processors, for work that waits.
void for_each_in_parallel(std::size_t count, int threads,
                          const std::function<void(std::size_t)>& work);

/// Enough threads to keep the processors busy on fast storage and to hide latency on slow.
[[nodiscard]] int file_threads();

}  // namespace tarmill
