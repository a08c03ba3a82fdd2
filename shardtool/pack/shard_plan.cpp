#include "shardtool/pack/shard_plan.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "common/shards/tar_writer.h"

namespace tarmill {

void hold_out(Source& source, double share, Key key) {
  std::vector<SourceSample> all = std::exchange(source.samples.train, {});
  shuffle(all, key);
  std::vector<std::int64_t> quota(source.classes.size());
  for (const SourceSample& sample : all) ++quota[sample.label];
  for (std::int64_t& count : quota) {
    count = std::min<std::int64_t>(std::llround(static_cast<double>(count) * share), count - 1);
  }
  for (SourceSample& sample : all) {
    const Split split = quota[sample.label]-- > 0 ? Split::val : Split::train;
    source.samples[split].push_back(std::move(sample));
  }
}

void shuffle(std::vector<SourceSample>& samples, Key key) {
  Random random(key);
  for (std::size_t left = samples.size(); left > 1; --left) {
    std::swap(samples[left - 1], samples[random.below(left)]);
  }
}

std::vector<std::span<const SourceSample>> cut_into_shards(std::span<const SourceSample> samples,
                                                           ShardLimit limit) {
  constexpr std::uint64_t kEndBlocks = 1024;
  std::vector<std::span<const SourceSample>> shards;
  while (!samples.empty()) {
    std::size_t count = 0;
    for (std::uint64_t bytes = kEndBlocks; count < samples.size(); ++count) {
      bytes += TarWriter::stored_size(1) + TarWriter::stored_size(samples[count].size);
      const bool full = limit.samples ? std::cmp_equal(count, *limit.samples) : bytes > limit.bytes;
      if (full && count > 0) break;
    }
    shards.push_back(samples.first(count));
    samples = samples.subspan(count);
  }
  return shards;
}

}  // namespace tarmill
