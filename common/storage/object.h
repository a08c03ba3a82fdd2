#pragma once

#include <algorithm>
#include <cstdint>
#include <memory>
#include <span>
#include <stop_token>
#include <string>
#include <vector>

#include "common/base/bytes.h"
#include "common/base/error.h"

namespace tarmill::storage {

/// Tells one object, and one version of it, from another without reading it.
struct Identity {
  std::uint64_t size = 0;        // 0 also if the size is unknown until all is read.
  std::int64_t modified_ns = 0;  // 0 also if the server gives an ETag, which says more.
  std::uint64_t tag = 0;         // A hash of the address without its signature, and of the ETag.

  bool operator==(const Identity&) const = default;
  [[nodiscard]] std::uint64_t hash() const;
};

/// A sequential reader of bytes, for one thread.
class Stream {
 public:
  virtual ~Stream() = default;

  /// Waits for at least one byte, and returns how many came: 0 at the end.
  virtual std::size_t read(std::span<std::uint8_t> into, const std::stop_token& stop) = 0;

  /// Reads until `into` is full or the stream ends, and returns the part that was filled.
  std::span<std::uint8_t> fill(std::span<std::uint8_t> into, const std::stop_token& stop);
};

/// The bytes of a shard or an index, wherever they live. Any thread may read.
class Object {
 public:
  virtual ~Object() = default;

  /// The name that the user knows, for messages. It holds no secret.
  [[nodiscard]] virtual const std::string& name() const = 0;

  /// The identity as it was when the object was opened.
  [[nodiscard]] virtual Identity identity() const = 0;

  /// Fills all of `into`. Throws `IoError` once it has retried for `patience_seconds`, and
  /// `DataError` if the object is no longer the one that was opened.
  virtual void read(std::uint64_t offset, std::span<std::uint8_t> into,
                    const std::stop_token& stop) const = 0;

  /// Whether a read can start anywhere without passing over all that comes before. A web server
  /// shows that it cannot only at the first read.
  [[nodiscard]] virtual bool has_ranges() const { return true; }

  /// Makes reads give up soon even in an `Outage`, for bytes that the caller can do without. Call
  /// it before other threads read.
  virtual void lose_patience() {}

  /// Streams all the bytes, or those of [start, end) as one transfer. The object must
  /// outlive the result.
  [[nodiscard]] virtual std::unique_ptr<Stream> stream() const {
    return stream_range(0, identity().size);
  }
  [[nodiscard]] virtual std::unique_ptr<Stream> stream_range(std::uint64_t start,
                                                             std::uint64_t end) const;
};

/// Storage answered that the object does not exist, or that we may not read it.
class NotFound : public IoError {
  using IoError::IoError;
};

/// Storage that is known to exist fails, or asks us to wait. It is given all of the patience, even
/// at first contact.
class Outage : public IoError {
 public:
  explicit Outage(const std::string& message, double pause_seconds = 0)
      : IoError("{}", message), pause_seconds_(pause_seconds) {}

  /// How long the server asks to be left alone.
  [[nodiscard]] double pause_seconds() const { return pause_seconds_; }

 private:
  double pause_seconds_;
};

inline constexpr double kBriefPatienceSeconds = 5;

struct StorageOptions {
  double timeout_seconds = 30;  // A transfer that makes no progress for this long is started again.
  double patience_seconds = 60;  // How long a read is tried again before it fails.
  bool requester_pays = false;   // Whether to accept the charges of a requester-pays bucket.
  bool is_first_contact = false;
  std::stop_token stop;  // Cancels the waits of calls that take no token, such as opening.

  /// Options with little patience for any failure but an `Outage`: a name that has never answered
  /// is more likely misspelt than down.
  [[nodiscard]] StorageOptions for_first_contact() const {
    StorageOptions options = *this;
    options.is_first_contact = true;
    return options;
  }
};

/// Opens `name` with the storage scheme that it asks for.
[[nodiscard]] std::unique_ptr<Object> open_object(const std::string& name,
                                                  const StorageOptions& options = {});
/// Like `open_object`, but returns null if the object is absent.
[[nodiscard]] std::unique_ptr<Object> find_object(const std::string& name,
                                                  const StorageOptions& options = {});

/// The sorted names of the files in `folder` that start with `prefix`. Empty if it is no folder, or
/// its scheme cannot list.
[[nodiscard]] std::vector<std::string> list_objects(const std::string& folder,
                                                    const std::string& prefix = "",
                                                    const StorageOptions& options = {});

/// The first `count` bytes, or all of a shorter object.
[[nodiscard]] Bytes read_start(const Object& object, std::size_t count);
/// Throws `DataError` past `limit` bytes.
[[nodiscard]] Bytes read_whole(const Object& object, std::uint64_t limit);

/// Throws the `DataError` for an object that changed while it was in use.
[[noreturn]] void throw_changed(const Object& object);

}  // namespace tarmill::storage
