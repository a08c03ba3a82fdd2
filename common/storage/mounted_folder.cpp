#include "common/storage/mounted_folder.h"

#include <fcntl.h>
#include <unistd.h>

#include "common/base/file.h"
#include "common/storage/location.h"
#include "common/storage/object.h"

namespace tarmill::storage {
namespace {

class MountedFolder final : public WritableFolder {
 public:
  explicit MountedFolder(std::string name) : name_(std::move(name)), root_(local_path(name_)) {}

  [[nodiscard]] const std::string& name() const override { return name_; }

  [[nodiscard]] std::vector<std::string> list(const std::string& subfolder,
                                              const std::stop_token& /*stop*/) const override {
    std::vector<std::string> names;
    if (is_absent(root_ / subfolder)) return names;
    for (const Path& entry : list_folder(root_ / subfolder)) names.push_back(entry.filename());
    return names;
  }

  [[nodiscard]] std::span<std::uint8_t> read(const std::string& path, std::uint64_t offset,
                                             std::span<std::uint8_t> into,
                                             const std::stop_token& stop) const override {
    if (stop.stop_requested()) throw Cancelled();
    try {
      return File::for_reading(root_ / path).read_up_to(offset, into);
    } catch (const IoError& error) {
      if (is_absent(root_ / path)) throw NotFound("{}", error.what());
      throw;
    }
  }

  void write(const std::string& path, const FileContent& content,
             const std::stop_token& stop) const override {
    const Path destination = root_ / path;
    make_folders(destination.parent_path());
    try {
      copy(content, File(destination, O_WRONLY | O_CREAT | O_EXCL), stop);
    } catch (...) {
      unlink(destination.c_str());
      throw;
    }
    // The result is ignored, as a mounted bucket has no folders to sync.
    const Descriptor folder(open(destination.parent_path().c_str(), O_RDONLY | O_CLOEXEC));
    fsync(folder.get());
  }

  void remove(const std::string& path, const std::stop_token& /*stop*/) const override {
    remove_file(root_ / path);
  }

 private:
  static void copy(const FileContent& content, const File& file, const std::stop_token& stop) {
    Bytes buffer(std::min<std::uint64_t>(content.size, 8 << 20));
    for (std::uint64_t offset = 0; offset < content.size; offset += buffer.size()) {
      if (stop.stop_requested()) throw Cancelled();
      const auto piece = std::span(buffer).first(std::min(buffer.size(), content.size - offset));
      content.read(offset, piece);
      file.write(piece);
    }
    file.sync();  // A mounted bucket completes its upload here, and reports a failure.
  }

  const std::string name_;
  const Path root_;
};

}  // namespace

std::unique_ptr<WritableFolder> open_mounted_folder(const std::string& name) {
  return std::make_unique<MountedFolder>(name);
}

}  // namespace tarmill::storage
