#include "common/storage/object.h"

#include <algorithm>
#include <array>

#include "common/base/file.h"
#include "common/base/hash.h"
#include "common/base/text.h"
#include "common/storage/file_object.h"
#include "common/storage/http_object.h"
#include "common/storage/hub.h"
#include "common/storage/hub_name.h"
#include "common/storage/location.h"
#include "common/storage/pipe_object.h"
#include "common/storage/s3.h"
#include "common/storage/secrets.h"

namespace tarmill::storage {
namespace {

struct Scheme {
  std::string_view prefix;
  std::unique_ptr<Object> (*open)(const std::string& name, const StorageOptions&);
  std::vector<std::string> (*list)(const std::string& folder, const std::string& prefix,
                                   const StorageOptions&);
};

constexpr Scheme kLocalScheme{"", open_file, list_files};
constexpr auto kSchemes = std::to_array<Scheme>({
    {"http://", open_http, nullptr},
    {"https://", open_http, nullptr},
    {"s3://", open_s3, [](const auto&... arguments) { return list_s3(arguments...); }},
    {kHubPrefix, open_hub, list_hub},
    {kPipePrefix, open_pipe, nullptr},
});

Scheme scheme_of(const std::string& name) {
  if (is_local(name)) return kLocalScheme;
  if (name.find(kHidden) != std::string::npos) {
    throw UsageError(
        "{}: a saved recipe keeps no secret, and has {} in its place. Give these shards again "
        "on the command line.",
        without_secrets(name), kHidden);
  }
  for (const Scheme& scheme : kSchemes) {
    if (name.starts_with(scheme.prefix)) return scheme;
  }
  throw UsageError(
      "{}: the schemes are file:, http://, https://, s3:// and hf://. For any other, give a "
      "command that prints the shard, as in 'pipe:gsutil cat gs://bucket/a.tar'.",
      without_secrets(name));
}

class RangeStream final : public Stream {
 public:
  RangeStream(const Object& object, std::uint64_t start, std::uint64_t end)
      : object_(object), offset_(start), end_(end) {}

  std::size_t read(std::span<std::uint8_t> into, const std::stop_token& stop) override {
    into = into.first(std::min(into.size(), end_ - offset_));
    object_.read(offset_, into, stop);
    offset_ += into.size();
    return into.size();
  }

 private:
  const Object& object_;
  std::uint64_t offset_;
  const std::uint64_t end_;
};

}  // namespace

std::uint64_t Identity::hash() const {
  const std::array numbers{size, static_cast<std::uint64_t>(modified_ns), tag};
  return hash_bytes(bytes_of<std::uint64_t>(numbers));
}

std::span<std::uint8_t> Stream::fill(std::span<std::uint8_t> into, const std::stop_token& stop) {
  std::size_t filled = 0;
  while (filled < into.size()) {
    const std::size_t got = read(into.subspan(filled), stop);
    if (got == 0) break;
    filled += got;
  }
  return into.first(filled);
}

std::unique_ptr<Stream> Object::stream_range(std::uint64_t start, std::uint64_t end) const {
  return std::make_unique<RangeStream>(*this, start, end);
}

std::unique_ptr<Object> open_object(const std::string& name, const StorageOptions& options) {
  return scheme_of(name).open(name, options);
}

std::unique_ptr<Object> find_object(const std::string& name, const StorageOptions& options) {
  if (is_local(name) && !path_exists(local_path(name))) return nullptr;
  try {
    return open_object(name, options);
  } catch (const NotFound&) {
    return nullptr;
  }
}

std::vector<std::string> list_objects(const std::string& folder, const std::string& prefix,
                                      const StorageOptions& options) {
  const auto list = scheme_of(folder).list;
  if (list == nullptr) return {};
  auto names = list(folder, prefix, options);
  std::ranges::sort(names);
  return names;
}

Bytes read_start(const Object& object, std::size_t count) {
  Bytes bytes(std::min(count, object.identity().size));
  object.read(0, bytes, {});
  return bytes;
}

Bytes read_whole(const Object& object, std::uint64_t limit) {
  const auto stream = object.stream();
  Bytes bytes;
  for (std::uint64_t expected = object.identity().size; expected <= limit;
       expected = 2 * bytes.size()) {
    const std::size_t filled = bytes.size();
    bytes.resize(expected + 1);
    bytes.resize(filled + stream->fill(std::span(bytes).subspan(filled), {}).size());
    if (bytes.size() <= expected) return bytes;
  }
  throw DataError("{}: is larger than the limit of {}. Check that it is the right file.",
                  object.name(), format_bytes(limit));
}

void throw_changed(const Object& object) {
  throw DataError(
      "{}: changed while it was in use. Once nothing writes to it, run the same command again.",
      object.name());
}

}  // namespace tarmill::storage
