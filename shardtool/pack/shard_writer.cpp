#include "shardtool/pack/shard_writer.h"

#include <algorithm>

#include "common/base/atomic_file.h"
#include "common/base/hash.h"
#include "common/shards/index_store.h"
#include "common/shards/tar_writer.h"

namespace tarmill {
namespace {

// Plain ASCII with no dot, and short enough for a ustar header.
std::string key_for(const SourceSample& sample) {
  constexpr std::size_t kLongestName = 64;
  std::string name = sample.name.substr(0, kLongestName);
  const auto is_unsafe = [](char c) {
    return (c < '0' || c > '9') && (c < 'a' || c > 'z') && (c < 'A' || c > 'Z') && c != '-';
  };
  std::ranges::replace_if(name, is_unsafe, '_');
  return fmt::format("{:08}_{}", sample.position, name);
}

ShardIndex write_tar(TarWriter::Sink sink, std::span<const SourceSample> samples,
                     const std::function<void(const SourceSample&)>& written) {
  TarWriter tar(std::move(sink));
  ShardIndex index{.has_checksums = true};
  for (const SourceSample& sample : samples) {
    const std::string key = key_for(sample);
    const Bytes picture = sample.read();
    tar.add(key + ".cls", bytes_of(std::to_string(sample.label)));
    index.add(key, {.offset = tar.add(fmt::format("{}.{}", key, sample.field), picture),
                    .checksum = hash_bytes(picture),
                    .size = static_cast<std::uint32_t>(picture.size()),
                    .label = sample.label});
    written(sample);
  }
  tar.finish();
  return index;
}

ShardIndex create(const Path& path, std::span<const SourceSample> samples,
                  const std::function<void(const SourceSample&)>& written) {
  AtomicFile file(path);
  ShardIndex index = write_tar([&](ByteView bytes) { file.write(bytes); }, samples, written);
  file.publish();
  return index;
}

ShardIndex confirm(const Path& path, std::span<const SourceSample> samples,
                   const std::function<void(const SourceSample&)>& written) {
  const File file = File::for_reading(path);
  const std::uint64_t size = file.status().size;
  std::uint64_t offset = 0;
  Bytes stored;
  const auto compare = [&](ByteView bytes) {
    stored.resize(std::min(bytes.size(), size - offset));
    file.read_at(offset, stored);
    if (!std::ranges::equal(stored, bytes)) refuse_to_replace(path);
    offset += bytes.size();
  };
  ShardIndex index = write_tar(compare, samples, written);
  if (offset != size) refuse_to_replace(path);
  return index;
}

}  // namespace

void write_shard(const Path& path, std::span<const SourceSample> samples,
                 const std::function<void(const SourceSample&)>& written) {
  ShardIndex index = (path_exists(path) ? confirm : create)(path, samples, written);
  index.signature = signature_of(*open_object(path));
  write_atomically(index_path(path), encode_index(index));
}

void refuse_to_replace(const Path& path) {
  throw DataError(
      "{}: is already there, from other pictures or other options, and pack replaces "
      "nothing. Choose another output folder, or empty this one.",
      path.string());
}

}  // namespace tarmill
