#include "common/storage/file_object.h"

#include <sys/stat.h>

#include <algorithm>
#include <atomic>
#include <mutex>
#include <utility>

#include "common/base/hash.h"
#include "common/base/open_files.h"
#include "common/storage/location.h"
#include "common/storage/retry.h"

namespace tarmill::storage {
namespace {

/// How many more files may be kept open.
std::atomic<std::int64_t>& spare_descriptors() {
  static std::atomic<std::int64_t> spare = max_kept_files();
  return spare;
}

FileStatus inspect(const std::string& path) {
  struct stat status{};
  if (stat(path.c_str(), &status) != 0) throw_io_error(path, "open");
  // Opening a named pipe would wait for a writer.
  if (!S_ISREG(status.st_mode)) throw DataError("{}: is not a regular file. Check the path.", path);
  return File::for_reading(path).status();
}

class FileObject final : public Object {
 public:
  FileObject(std::string path, StorageOptions options)
      : path_(std::move(path)),
        options_(std::move(options)),
        status_(inspect(path_)),
        tag_(hash_bytes(bytes_of(std::filesystem::absolute(path_).lexically_normal().native()))) {}
  FileObject(const FileObject&) = delete;
  FileObject& operator=(const FileObject&) = delete;
  ~FileObject() override { close(); }

  [[nodiscard]] const std::string& name() const override { return path_; }

  [[nodiscard]] Identity identity() const override {
    return {.size = status_.size, .modified_ns = status_.modified_ns, .tag = tag_};
  }

  void read(std::uint64_t offset, std::span<std::uint8_t> into,
            const std::stop_token& stop) const override {
    with_retries(options_, stop, [&] {
      try {
        const auto file = open();
        if (file->status() != status_) throw_changed(*this);
        file->read_at(offset, into);
      } catch (const IoError&) {
        close();  // After a remount, only a new descriptor works.
        throw;
      }
    });
  }

 private:
  // The lock is not held while a file opens, which on a mount takes as long as a read.
  [[nodiscard]] std::shared_ptr<const File> open() const {
    std::unique_lock lock(mutex_);
    if (kept_) return kept_;
    lock.unlock();
    auto file = std::make_shared<const File>(File::for_reading(path_));
    lock.lock();
    if (kept_) return file;
    if (spare_descriptors()-- > 0) {
      kept_ = file;
    } else {
      ++spare_descriptors();
    }
    return file;
  }

  void close() const {
    const std::scoped_lock lock(mutex_);
    if (std::exchange(kept_, nullptr)) ++spare_descriptors();
  }

  const std::string path_;
  const StorageOptions options_;
  const FileStatus status_;
  const std::uint64_t tag_;

  mutable std::mutex mutex_;
  mutable std::shared_ptr<const File> kept_;
};

}  // namespace

std::unique_ptr<Object> open_file(const std::string& name, const StorageOptions& options) {
  return std::make_unique<FileObject>(local_path(name), options);
}

std::vector<std::string> list_files(const std::string& folder, const std::string& prefix,
                                    const StorageOptions& /*options*/) {
  std::vector<std::string> names;
  if (!is_folder(local_path(folder))) return names;
  for (const Path& path : list_folder(local_path(folder))) {
    if (path.filename().native().starts_with(prefix)) names.push_back(path.filename());
  }
  return names;
}

}  // namespace tarmill::storage
