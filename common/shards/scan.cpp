#include "common/shards/scan.h"

#include <utility>

namespace tarmill::shards {

ShardIndex scan_shard(const storage::Object& shard, const ScanOptions& options) {
  const bool reads_all = options.depth == ScanDepth::checksums;
  TarReader tar(shard, reads_all ? TarReader::kWideWindow : TarReader::kNarrowWindow);
  ShardIndex index{
      .signature = signature_of(shard), .has_checksums = reads_all, .fields = options.fields};
  SampleCollector samples(
      shard.name(), index, [&](const TarMember& member) { return tar.data(member); },
      options.on_member);
  std::uint64_t reached = 0;
  const auto advance_to = [&](std::uint64_t offset) {
    if (options.on_progress && offset > reached)
      options.on_progress(offset - std::exchange(reached, offset));
  };
  while (const auto member = tar.next()) {
    advance_to(member->offset);
    if (const auto name = split_member_name(member->name)) samples.add(*name, *member);
  }
  samples.finish();
  advance_to(index.signature.size);
  return index;
}

}  // namespace tarmill::shards
