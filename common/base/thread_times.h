#pragma once

#include <cstdint>
#include <map>
#include <string>

namespace tarmill {

/// Names the calling thread, for `thread_times`, debuggers and `top -H`. At most 15 bytes.
void name_thread(const char* name);

struct ThreadTime {
  std::string name;
  std::int64_t nanoseconds = 0;  // On a processor.
};
/// By thread id.
using ThreadTimes = std::map<std::int32_t, ThreadTime>;

/// The times of this process's threads so far. It reads two files for each thread.
[[nodiscard]] ThreadTimes thread_times();

}  // namespace tarmill
