#include "common/base/thread_times.h"

#include <pthread.h>

#include <fstream>

#include "common/base/file.h"

namespace tarmill {

void name_thread(const char* name) { pthread_setname_np(pthread_self(), name); }

ThreadTimes thread_times() {
  ThreadTimes times;
  for (const Path& thread : list_folder("/proc/self/task")) {
    ThreadTime time;
    // A thread may have ended meanwhile.
    if (std::getline(std::ifstream(thread / "comm"), time.name) &&
        std::ifstream(thread / "schedstat") >> time.nanoseconds) {
      times[std::stoi(thread.filename())] = std::move(time);
    }
  }
  return times;
}

}  // namespace tarmill
