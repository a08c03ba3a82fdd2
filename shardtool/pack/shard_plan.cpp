#include "shardtool/pack/shard_plan.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "common/shards/tar_reader.h"
#include "shardtool/sources/classes.h"

namespace tarmill::shardtool::pack {

void hold_out(sources::Source& source, double share, RngKey key, const LabelCounts& earlier) {
  std::vector<sources::SourceSample> all = std::exchange(source.samples.train, {});
  Random(key).shuffle(all);
  std::vector<std::int64_t> quota = sources::count_labels(all, source.classes.size());
  for (std::size_t label = 0; label < quota.size(); ++label) {
    const auto count_in = [&](const auto& counts) {
      return label < counts.size() ? counts[label] : 0;
    };
    const std::int64_t count = quota[label] + count_in(earlier.train) + count_in(earlier.val);
    quota[label] =
        std::min<std::int64_t>(std::llround(static_cast<double>(count) * share), count - 1) -
        count_in(earlier.val);
  }
  std::vector<bool> is_held_out(all.size());  // By the position of an image's first sample.
  for (const sources::SourceSample& sample : all) {
    if (sample.repeat == 0)
      is_held_out[static_cast<std::size_t>(sample.position)] = quota[sample.label]-- > 0;
  }
  for (sources::SourceSample& sample : all) {
    const bool is_val = is_held_out[static_cast<std::size_t>(sample.position - sample.repeat)];
    source.samples[is_val ? shards::Split::val : shards::Split::train].push_back(std::move(sample));
  }
}

std::vector<std::int64_t> cut_into_shards(std::span<const std::uint64_t> sizes, ShardLimit limit) {
  std::vector<std::int64_t> lengths;
  std::uint64_t bytes = 0;
  for (const std::uint64_t size : sizes) {
    bytes += size;
    if (lengths.empty() ||
        (limit.samples ? lengths.back() == *limit.samples : bytes > limit.bytes)) {
      lengths.push_back(0);
      bytes = shards::kTarEndBytes + size;
    }
    ++lengths.back();
  }
  return lengths;
}

}  // namespace tarmill::shardtool::pack
