#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <span>
#include <stop_token>
#include <string>
#include <vector>

#include "common/base/bytes.h"

namespace tarmill::storage {

/// The bytes of a file that is to be written.
struct FileContent {
  std::uint64_t size = 0;
  /// Fills all of `into`. Several threads may call it at once.
  std::function<void(std::uint64_t offset, std::span<std::uint8_t> into)> read;

  /// `bytes` must outlive the result.
  [[nodiscard]] static FileContent of(ByteView bytes);
};

/// A folder in a bucket or a file system, used only in ways that a mounted bucket allows too: a
/// file is written once, from start to end, and is never renamed or changed.
///
/// A path is relative to the folder. Any thread may call. A failure is an `IoError`, and waiting
/// out an outage is left to the caller.
class WritableFolder {
 public:
  virtual ~WritableFolder() = default;

  /// The name that the user gave.
  [[nodiscard]] virtual const std::string& name() const = 0;

  /// The sorted names of the files in `subfolder`. Empty if it does not exist.
  [[nodiscard]] virtual std::vector<std::string> list(const std::string& subfolder,
                                                      const std::stop_token& stop) const = 0;

  /// Reads until `into` is full or the file ends, and returns the part that was filled. Throws
  /// `NotFound` if there is no such file.
  [[nodiscard]] virtual std::span<std::uint8_t> read(const std::string& path, std::uint64_t offset,
                                                     std::span<std::uint8_t> into,
                                                     const std::stop_token& stop) const = 0;

  /// Creates a file, under a path that has never been used. The file is whole and durable on
  /// return. Before that, and after a failure, a reader may find a part of it.
  virtual void write(const std::string& path, const FileContent& content,
                     const std::stop_token& stop) const = 0;

  /// A file that is already gone is no error.
  virtual void remove(const std::string& path, const std::stop_token& stop) const = 0;

  /// Frees the space of unfinished writes to `subfolder` that `list` does not show, where
  /// `is_abandoned` accepts the file's name.
  virtual void abort_writes(const std::string& /*subfolder*/,
                            const std::function<bool(const std::string&)>& /*is_abandoned*/,
                            const std::stop_token& /*stop*/) const {}

  /// The whole of a small file.
  [[nodiscard]] std::string read_text(const std::string& path, const std::stop_token& stop) const;
};

/// Opens a path or `s3://BUCKET/PATH`, and touches neither. A request to a bucket fails once no
/// byte has moved for `timeout_seconds`. Throws `UsageError` for any other kind of name.
[[nodiscard]] std::unique_ptr<WritableFolder> open_writable_folder(const std::string& name,
                                                                   double timeout_seconds);

}  // namespace tarmill::storage
