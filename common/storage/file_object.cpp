#include "common/storage/file_object.h"

#include <sys/resource.h>
#include <sys/stat.h>

#include <algorithm>
#include <atomic>
#include <utility>

namespace tarmill {
namespace {

/// How many more files may be kept open. Half of the process's limit is left for everything else.
std::atomic<std::int64_t>& spare_descriptors() {
  static std::atomic<std::int64_t> spare = [] {
    rlimit limit{};
    getrlimit(RLIMIT_NOFILE, &limit);
    return static_cast<std::int64_t>(std::min<rlim_t>(limit.rlim_cur, 1'000'000) / 2);
  }();
  return spare;
}

Identity identity_of(const File& file) {
  const FileStatus status = file.status();
  return {.size = status.size, .modified_ns = status.modified_ns};
}

Identity inspect(const std::string& path) {
  struct stat status{};
  if (stat(path.c_str(), &status) != 0) throw_io_error(path, "open");
  // Opening a named pipe would wait for a writer.
  if (!S_ISREG(status.st_mode)) throw DataError("{}: is not a regular file. Check the path.", path);
  return identity_of(File::for_reading(path));
}

}  // namespace

FileObject::FileObject(std::string path) : path_(std::move(path)), identity_(inspect(path_)) {}

FileObject::~FileObject() { close(); }

void FileObject::read(std::uint64_t offset, std::span<std::uint8_t> into,
                      const std::stop_token& /*stop*/) const {
  try {
    const auto file = open();
    if (identity_of(*file) != identity_) {
      throw DataError(
          "{}: changed while it was in use. Once nothing writes to it, run the same "
          "command again.",
          path_);
    }
    file->read_at(offset, into);
  } catch (const IoError&) {
    close();  // After a remount, only a new descriptor works.
    throw;
  }
}

std::shared_ptr<const File> FileObject::open() const {
  const std::scoped_lock lock(mutex_);
  if (kept_) return kept_;
  auto file = std::make_shared<const File>(File::for_reading(path_));
  if (spare_descriptors()-- > 0) {
    kept_ = file;
  } else {
    ++spare_descriptors();
  }
  return file;
}

void FileObject::close() const {
  const std::scoped_lock lock(mutex_);
  if (std::exchange(kept_, nullptr)) ++spare_descriptors();
}

}  // namespace tarmill
