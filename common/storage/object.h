#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <stop_token>
#include <string>

namespace tarmill {

/// Tells one version of an object from another without reading it.
struct Identity {
  std::uint64_t size = 0;
  std::int64_t modified_ns = 0;
  bool operator==(const Identity&) const = default;
};

/// The bytes of a shard or an index, wherever they live. Any thread may read.
class Object {
 public:
  virtual ~Object() = default;

  /// As the user knows it, for messages.
  [[nodiscard]] virtual const std::string& name() const = 0;

  /// As it was when the object was opened.
  [[nodiscard]] virtual Identity identity() const = 0;

  /// Fills all of `into`. Throws `IoError` if another try might succeed, and `DataError` if the
  /// object is no longer the one that was opened.
  virtual void read(std::uint64_t offset, std::span<std::uint8_t> into,
                    const std::stop_token& stop) const = 0;
};

/// Opens `name` with the storage scheme that it asks for. Failed reads are retried.
[[nodiscard]] std::unique_ptr<Object> open_object(const std::string& name);

/// The path that `name` stands for. Throws `UsageError` if it is a URL or a command.
[[nodiscard]] std::string local_path(const std::string& name);

}  // namespace tarmill
