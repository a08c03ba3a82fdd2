// When preloaded, this library makes calls on one folder fail as a network file system's do.
//
// FAULTY_MOUNT names the folder. FOLDER.faults, while it exists, holds an errno, the percentage of
// calls that fail with it, and the names of those calls or "all".

#undef _FORTIFY_SOURCE  // NOLINT(bugprone-reserved-identifier): it would define `open` inline.

#include <dlfcn.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <cstdarg>
#include <cstdlib>
#include <random>
#include <sstream>
#include <string>

namespace {

std::string path_of(int descriptor) {
  std::array<char, 4096> path{};
  const std::string link = "/proc/self/fd/" + std::to_string(descriptor);
  return readlink(link.c_str(), path.data(), path.size() - 1) > 0 ? path.data() : "";
}

/// The errno with which this call is to fail, or 0.
int fault_for(std::string_view call, std::string_view path) {
  const char* variable = std::getenv("FAULTY_MOUNT");  // NOLINT(concurrency-mt-unsafe)
  if (variable == nullptr || !path.starts_with(variable)) return 0;
  const std::string name = std::string(variable) + ".faults";
  const auto file = static_cast<int>(syscall(SYS_openat, AT_FDCWD, name.c_str(), O_RDONLY));
  if (file < 0) return 0;
  std::array<char, 256> text{};
  const bool has_text = read(file, text.data(), text.size() - 1) > 0;
  close(file);

  std::istringstream words(has_text ? text.data() : "");
  int code = 0;
  unsigned percentage = 0;
  words >> code >> percentage;
  thread_local std::minstd_rand random(static_cast<unsigned>(gettid()));
  for (std::string word; words >> word;) {
    if (word == call || word == "all") return random() % 100 < percentage ? code : 0;
  }
  return 0;
}

template <class Result, class... Arguments>
Result fail_or_call(const char* call, std::string_view path, Arguments... arguments) {
  if (const int code = fault_for(call, path); code != 0) {
    errno = code;
    return -1;
  }
  return reinterpret_cast<Result (*)(Arguments...)>(dlsym(RTLD_NEXT, call))(arguments...);
}

mode_t mode_in(int flags, va_list rest) {
  return (flags & O_CREAT) != 0 || (flags & O_TMPFILE) == O_TMPFILE ? va_arg(rest, mode_t) : 0;
}

}  // namespace

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name,
// modernize-avoid-variadic-functions)
extern "C" {

int open(const char* path, int flags, ...) {
  va_list rest;
  va_start(rest, flags);
  const mode_t mode = mode_in(flags, rest);
  va_end(rest);
  return fail_or_call<int>("open", path, path, flags, mode);
}

int openat(int folder, const char* path, int flags, ...) {
  va_list rest;
  va_start(rest, flags);
  const mode_t mode = mode_in(flags, rest);
  va_end(rest);
  return fail_or_call<int>("openat", path, folder, path, flags, mode);
}

int stat(const char* path, struct stat* status) noexcept {
  return fail_or_call<int>("stat", path, path, status);
}

int rename(const char* from, const char* to) noexcept {
  return fail_or_call<int>("rename", from, from, to);
}

int unlink(const char* path) noexcept { return fail_or_call<int>("unlink", path, path); }

int utimensat(int folder, const char* path, const timespec* times, int flags) noexcept {
  return fail_or_call<int>("utimensat", path, folder, path, times, flags);
}

// Only the commands that take a lock can fail.
int fcntl(int descriptor, int command, ...) {
  va_list rest;
  va_start(rest, command);
  void* const argument = va_arg(rest, void*);
  va_end(rest);
  const bool locks = command == F_SETLK || command == F_SETLKW || command == F_OFD_SETLK ||
                     command == F_OFD_SETLKW;
  return fail_or_call<int>("fcntl", locks ? path_of(descriptor) : "", descriptor, command,
                           argument);
}

int fsync(int descriptor) { return fail_or_call<int>("fsync", path_of(descriptor), descriptor); }

// An event is written in parts, so that a failure can tear its line.
ssize_t write(int descriptor, const void* bytes, size_t count) {
  const std::string path = path_of(descriptor);
  const bool tears = path.ends_with("events.jsonl") && count > 60;
  return fail_or_call<ssize_t>("write", path, descriptor, bytes, tears ? count / 2 : count);
}

ssize_t pread(int descriptor, void* bytes, size_t count, off_t offset) {
  return fail_or_call<ssize_t>("pread", path_of(descriptor), descriptor, bytes, count, offset);
}
}
// NOLINTEND(readability-inconsistent-declaration-parameter-name,
// modernize-avoid-variadic-functions)
