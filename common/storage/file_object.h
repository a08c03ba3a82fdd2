#pragma once

#include <memory>
#include <mutex>
#include <string>

#include "common/base/file.h"
#include "common/storage/object.h"

namespace tarmill {

/// A file on a local or mounted disk. It stays open between reads while the process has
/// descriptors to spare, so a dataset may have any number of shards.
class FileObject final : public Object {
 public:
  explicit FileObject(std::string path);
  FileObject(const FileObject&) = delete;
  FileObject& operator=(const FileObject&) = delete;
  ~FileObject() override;

  [[nodiscard]] const std::string& name() const override { return path_; }
  [[nodiscard]] Identity identity() const override { return identity_; }
  void read(std::uint64_t offset, std::span<std::uint8_t> into,
            const std::stop_token& stop) const override;

 private:
  [[nodiscard]] std::shared_ptr<const File> open() const;
  void close() const;

  const std::string path_;
  const Identity identity_;

  mutable std::mutex mutex_;
  mutable std::shared_ptr<const File> kept_;
};

}  // namespace tarmill
