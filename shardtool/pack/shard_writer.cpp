#include "shardtool/pack/shard_writer.h"

#include <algorithm>

#include "common/base/atomic_file.h"
#include "common/base/parallel.h"
#include "common/shards/collector.h"
#include "common/shards/index_file.h"
#include "common/shards/index_store.h"
#include "common/shards/seek_tables.h"
#include "common/shards/tar_writer.h"
#include "common/storage/location.h"

namespace tarmill::shardtool::pack {
namespace {

struct WrittenShard {
  shards::ShardIndex index;
  shards::OriginsWriter origins;
};

/// Writes samples to a tar, and indexes them just as a scan of it would.
class IndexingWriter {
 public:
  IndexingWriter(const PlannedShard& shard, shards::TarWriter::Sink sink)
      : tar_(std::move(sink)),
        index_{.has_checksums = true, .fields = shard.fields},
        collector_(
            shard.path, index_,
            [this](const shards::TarMember& member) { return data_at(member.offset); },
            shard.seek_tables ? shards::add_seek_table
                              : shards::SampleCollector::MemberCallback()) {}

  void add(const PackedSample& sample) {
    written_.clear();
    for (const auto& [field, data] : sample.members) {
      const std::string name = fmt::format("{}.{}", sample.key, field);
      const std::uint64_t offset = written_.emplace_back(tar_.add(name, data), data).first;
      if (const auto parts = shards::split_member_name(name)) {
        collector_.add(*parts, {.offset = offset, .size = data.size()});
      }
    }
    collector_.finish();
    if (!sample.origin.path.empty()) origins_.add(sample.key, sample.origin);
  }

  WrittenShard finish() && {
    tar_.finish();
    return {std::move(index_), std::move(origins_)};
  }

 private:
  [[nodiscard]] ByteView data_at(std::uint64_t offset) const {
    return std::ranges::find(written_, offset, [](const auto& member) { return member.first; })
        ->second;
  }

  shards::TarWriter tar_;
  shards::ShardIndex index_;
  shards::SampleCollector collector_;
  shards::OriginsWriter origins_;
  // The offset and data of each member of the current sample.
  std::vector<std::pair<std::uint64_t, ByteView>> written_;
};

WrittenShard write_tar(const PlannedShard& shard, shards::TarWriter::Sink sink, int threads,
                       ProgressBar& bar) {
  // With one thread, an image is written while it is still in the processor's cache.
  const std::uint64_t bytes_at_once = threads > 1 ? 16 << 20 : 1;
  IndexingWriter writer(shard, std::move(sink));
  std::vector<PackedSample> loaded;
  for (std::size_t first = 0; first < shard.sizes.size(); first += loaded.size()) {
    std::uint64_t bytes = 0;
    std::size_t count = 0;
    while (first + count < shard.sizes.size() &&
           (bytes < bytes_at_once || std::cmp_less(count, threads))) {
      bytes += shard.sizes[first + count++];
    }
    loaded.assign(count, {});
    for_each_in_parallel(count, threads, [&](std::size_t i) { loaded[i] = shard.load(first + i); });
    for (const PackedSample& sample : loaded) writer.add(sample);
    bar.advance(bytes);
  }
  return std::move(writer).finish();
}

WrittenShard create_shard(const PlannedShard& shard, int threads, ProgressBar& bar) {
  AtomicFile file(shard.path);
  WrittenShard written = write_tar(shard, [&](ByteView bytes) { file.write(bytes); }, threads, bar);
  file.publish();
  return written;
}

WrittenShard check_existing_shard(const PlannedShard& shard, int threads, ProgressBar& bar) {
  const File file = File::for_reading(shard.path);
  std::uint64_t offset = 0;
  Bytes stored;
  const auto compare = [&](ByteView bytes) {
    stored.resize(bytes.size());
    if (!std::ranges::equal(file.read_up_to(offset, stored), bytes)) refuse_to_replace(shard.path);
    offset += bytes.size();
  };
  WrittenShard written = write_tar(shard, compare, threads, bar);
  if (offset != file.status().size) refuse_to_replace(shard.path);
  return written;
}

}  // namespace

void write_shard(const PlannedShard& shard, int threads, ProgressBar& bar) {
  auto [index, origins] =
      (path_exists(shard.path) ? check_existing_shard : create_shard)(shard, threads, bar);
  index.signature = shards::signature_of(*storage::open_object(storage::name_for_path(shard.path)));
  if (!origins.is_empty()) {
    write_atomically(Path(shard.path) += shards::kOriginsExtension,
                     std::move(origins).finish(index.signature));
  }
  // The index comes last, so a shard that has one is finished.
  write_atomically(shards::index_beside(shard.path), shards::encode_index(index));
}

void refuse_to_replace(const Path& path) {
  throw DataError(
      "{}: is already there, from other images or other options, and shardtool replaces "
      "nothing. Choose another output folder, or empty this one. pack --add adds new images to a "
      "dataset.",
      path.string());
}

}  // namespace tarmill::shardtool::pack
