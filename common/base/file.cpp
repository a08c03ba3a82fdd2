#include "common/base/file.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstdio>
#include <system_error>

#include "common/base/open_files.h"
#include "common/base/system.h"
#include "common/base/text.h"

namespace tarmill {
namespace {

// Errors from NFS, from a FUSE daemon that is restarting, and from a Lustre client
// that was evicted.
constexpr std::array kMountErrors{ESTALE,       EIO,        ETIMEDOUT, ENOTCONN,
                                  ECONNABORTED, ECONNRESET, EHOSTDOWN, ESHUTDOWN};

std::string cure_for(int code) {
  switch (code) {
    case ENOSPC:
    case EDQUOT:
      return "The disk is full: free some space, then run the same command again.";
    case EFBIG:
      return "Raise the limit on file size, or write to another file system.";
    case ENOENT:
    case ENOTDIR:
    case EISDIR:
    case EEXIST:
      return "Check the path.";
    case EACCES:
    case EPERM:
    case EROFS:
      return "Check its permissions, or choose another place.";
    case EMFILE:
      return fmt::format(
          "Raise the limit of {} open files: ulimit -n in a shell, LimitNOFILE under systemd, or "
          "--ulimit nofile in Docker.",
          open_file_limit());
    default:
      return "Check the storage, then run the same command again.";
  }
}

}  // namespace

void throw_io_error(const Path& path, std::string_view action, int code) {
  const std::string message = fmt::format("{}: cannot {}: {}. {}", path.string(), action,
                                          std::generic_category().message(code), cure_for(code));
  if (std::ranges::count(kMountErrors, code) > 0) throw MountError("{}", message);
  throw IoError("{}", message);
}

Descriptor::~Descriptor() {
  if (fd_ >= 0) close(fd_);
}

File::File(Path path, int flags)
    : path_(std::move(path)), descriptor_(open(path_.c_str(), flags | O_CLOEXEC, 0666)) {
  if (descriptor_.get() < 0) throw_io_error(path_, (flags & O_CREAT) != 0 ? "create" : "open");
}

File::File(Path path, Descriptor descriptor)
    : path_(std::move(path)), descriptor_(std::move(descriptor)) {}

File File::for_reading(Path path) { return {std::move(path), O_RDONLY}; }

FileStatus FileStatus::of(const struct stat& status) {
  return {.size = static_cast<std::uint64_t>(status.st_size),
          .modified_ns = status.st_mtim.tv_sec * 1'000'000'000 + status.st_mtim.tv_nsec};
}

FileStatus File::status() const {
  struct stat status{};
  if (fstat(descriptor(), &status) != 0) throw_io_error(path_, "inspect");
  return FileStatus::of(status);
}

std::span<std::uint8_t> File::read_up_to(std::uint64_t offset, std::span<std::uint8_t> into) const {
  std::size_t filled = 0;
  while (filled < into.size()) {
    const ssize_t got = pread(descriptor(), &into[filled], into.size() - filled,
                              static_cast<off_t>(offset + filled));
    if (got < 0 && errno == EINTR) continue;
    if (got < 0) throw_io_error(path_, "read");
    if (got == 0) break;
    filled += static_cast<std::size_t>(got);
  }
  return into.first(filled);
}

void File::read_at(std::uint64_t offset, std::span<std::uint8_t> into) const {
  if (const std::size_t got = read_up_to(offset, into).size(); got < into.size()) {
    throw DataError("{}: ends at byte {}, {} bytes early. Copy it again.", path_.string(),
                    offset + got, into.size() - got);
  }
}

bool File::is_hole(std::uint64_t offset, std::uint64_t size) const {
  const off_t data = lseek(descriptor(), static_cast<off_t>(offset), SEEK_DATA);
  return data < 0 ? errno == ENXIO : std::cmp_greater_equal(data, offset + size);
}

Bytes File::read_all(std::uint64_t limit) const {
  const std::uint64_t announced = status().size;
  Bytes bytes;
  std::size_t filled = 0;
  while (std::max<std::uint64_t>(filled, announced) <= limit) {
    // One byte more than announced lets the read that finds the end happen without growing.
    if (filled == bytes.size()) bytes.resize(std::max<std::size_t>(announced + 1, 2 * filled));
    const ssize_t got = read(descriptor(), bytes.data() + filled, bytes.size() - filled);
    if (got < 0 && errno == EINTR) continue;
    if (got < 0) throw_io_error(path_, "read");
    if (got == 0) {
      bytes.resize(filled);
      return bytes;
    }
    filled += static_cast<std::size_t>(got);
  }
  throw DataError("{}: is larger than the limit of {}. Check that it is the right file.",
                  path_.string(), format_bytes(limit));
}

void File::write(ByteView bytes) const {
  while (!bytes.empty()) {
    const ssize_t put = ::write(descriptor(), bytes.data(), bytes.size());
    if (put < 0 && errno == EINTR) continue;
    if (put < 0) throw_io_error(path_, "write");
    bytes = bytes.subspan(static_cast<std::size_t>(put));
  }
}

void File::write_at(std::uint64_t offset, ByteView bytes) const {
  while (!bytes.empty()) {
    const ssize_t put =
        pwrite(descriptor(), bytes.data(), bytes.size(), static_cast<off_t>(offset));
    if (put < 0 && errno == EINTR) continue;
    if (put < 0) throw_io_error(path_, "write");
    offset += static_cast<std::uint64_t>(put);
    bytes = bytes.subspan(static_cast<std::size_t>(put));
  }
}

void File::resize(std::uint64_t size) const {
  if (ftruncate(descriptor(), static_cast<off_t>(size)) != 0) throw_io_error(path_, "write");
}

void File::sync() const {
  // EINVAL: this file system has nothing to flush, as with folders on some network mounts.
  if (fsync(descriptor()) != 0 && errno != EINVAL) throw_io_error(path_, "write");
}

File scratch_file(const Path& folder) {
  const Path parent = folder.empty() ? Path(environment("TMPDIR").value_or("/tmp")) : folder;
  const Path shown = "a temporary file in " + parent.string();
  Descriptor made(open(parent.c_str(), O_TMPFILE | O_RDWR | O_CLOEXEC, 0600));
  if (made.get() < 0) {  // Network file systems lack O_TMPFILE.
    std::string name = parent / ".tarmill-XXXXXX";
    made = Descriptor(mkostemp(name.data(), O_CLOEXEC));
    if (made.get() < 0) throw_io_error(shown, "create");
    unlink(name.c_str());
  }
  return {shown, std::move(made)};
}

void make_folders(const Path& folder) {
  std::error_code error;
  std::filesystem::create_directories(folder, error);
  if (error) throw_io_error(folder, "create the folder", error.value());
}

void rename_file(const Path& from, const Path& to) {
  if (std::rename(from.c_str(), to.c_str()) != 0) throw_io_error(to, "create");
}

void remove_file(const Path& path) {
  if (unlink(path.c_str()) != 0 && errno != ENOENT) throw_io_error(path, "delete");
}

std::vector<Path> list_folder(const Path& folder) {
  std::error_code error;
  std::vector<Path> entries;
  for (std::filesystem::directory_iterator entry(folder, error), end; !error && entry != end;
       entry.increment(error)) {
    entries.push_back(entry->path());
  }
  if (error) throw_io_error(folder, "list the folder", error.value());
  std::ranges::sort(entries, {}, &Path::native);
  return entries;
}

bool path_exists(const Path& path) {
  std::error_code ignored;
  return std::filesystem::exists(path, ignored);
}

bool is_folder(const Path& path) {
  std::error_code ignored;
  return std::filesystem::is_directory(path, ignored);
}

bool is_absent(const Path& path) {
  struct stat status{};
  if (stat(path.c_str(), &status) == 0) return false;
  if (errno != ENOENT && errno != ENOTDIR) throw_io_error(path, "inspect");
  return true;
}

std::string expand_home(std::string_view path) {
  const auto home = environment("HOME");
  return home && path.starts_with("~/") ? *home + std::string(path.substr(1)) : std::string(path);
}

}  // namespace tarmill
