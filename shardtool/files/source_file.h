#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "common/base/file.h"
#include "common/image/decoder.h"
#include "common/image/extensions.h"
#include "common/storage/object.h"
#include "shardtool/files/image_formats.h"

namespace tarmill::shardtool::files {

struct SourceFile;

/// A file's size and first bytes.
struct FileProbe {
  std::uint64_t size = 0;
  std::array<std::uint8_t, image::kMagicBytes> bytes{};

  [[nodiscard]] ByteView start() const {
    return ByteView(bytes).first(std::min<std::uint64_t>(size, bytes.size()));
  }
};

/// The disk or the archive that holds source files. Its methods are thread-safe.
class Container {
 public:
  virtual ~Container() = default;

  /// Returns nothing for a broken link, or for anything but a regular file.
  [[nodiscard]] virtual std::optional<FileProbe> probe(const SourceFile& file) const = 0;
  /// Reads the whole file. Throws if it has more than `limit` bytes.
  [[nodiscard]] virtual Bytes read(const SourceFile& file, std::uint64_t limit) const = 0;
  [[nodiscard]] virtual std::shared_ptr<const storage::Object> open(
      const SourceFile& file) const = 0;
  [[nodiscard]] virtual std::string describe(const SourceFile& file) const = 0;
};

/// The last part of `path`, without its extension.
[[nodiscard]] inline std::string_view stem_of(std::string_view path) {
  path.remove_prefix(path.rfind('/') + 1);
  return path.substr(0, path.rfind('.'));
}

/// A file among the sources of a `pack`, on a disk or in an archive.
struct SourceFile {
  std::string path;    // The path in the `FileTree`.
  std::string origin;  // The path on the disk or in the archive.
  std::shared_ptr<const Container> container;
  std::uint64_t position = 0;  // The file's byte offset in a tar, or its entry number in a zip.
  FileProbe probed;            // What listing or probing has learnt of the file so far.

  [[nodiscard]] std::string_view filename() const {
    return std::string_view(path).substr(path.rfind('/') + 1);
  }
  /// The folder's path with a trailing slash, or empty at the top of the tree.
  [[nodiscard]] std::string_view folder() const {
    return std::string_view(path).substr(0, path.rfind('/') + 1);
  }
  [[nodiscard]] std::string_view stem() const { return stem_of(path); }

  /// The file's location for messages: its path on the disk, or `ARCHIVE: MEMBER`.
  [[nodiscard]] std::string where() const { return container->describe(*this); }
  [[nodiscard]] Bytes read(std::uint64_t limit) const { return container->read(*this, limit); }
};

/// Whether a file or folder is hidden, or was left by a file manager, as Thumbs.db is.
[[nodiscard]] bool is_junk_file(std::string_view filename);

[[noreturn]] void throw_too_large(const SourceFile& file, std::uint64_t limit);

}  // namespace tarmill::shardtool::files
