#include "shardtool/commands/index.h"

#include <atomic>
#include <map>

#include "common/base/atomic_file.h"
#include "common/base/parallel.h"
#include "common/base/progress_bar.h"
#include "common/base/text.h"
#include "common/shards/index_store.h"
#include "common/shards/naming.h"
#include "common/shards/scan.h"

namespace tarmill {

void write_indexes(const IndexOptions& options) {
  std::vector<std::unique_ptr<Object>> shards;
  std::map<Path, std::string> claimed;
  std::uint64_t total = 0;
  for (const std::string& name : name_shards(options.shards, std::nullopt).shards) {
    const auto [owner, is_new] = claimed.emplace(index_path(name, options.output), name);
    if (owner->second != name) {
      throw UsageError("{} and {} would share the index {}. Give each folder its own --out.",
                       owner->second, name, owner->first.string());
    }
    if (is_new) total += shards.emplace_back(open_object(name))->identity().size;
  }
  if (options.output) make_folders(*options.output);

  std::atomic<std::int64_t> samples = 0;
  {
    ProgressBar bar("indexing", total);
    for_each_in_parallel(shards.size(), file_threads(), [&](std::size_t i) {
      // Created first, so that a read-only folder is reported before the long read.
      AtomicFile file(index_path(shards[i]->name(), options.output));
      const ShardIndex index = scan_shard(*shards[i], ScanDepth::checksums,
                                          [&](std::uint64_t bytes) { bar.advance(bytes); });
      file.write(encode_index(index));
      file.publish();
      samples += std::ssize(index.samples);
    });
  }
  fmt::print("indexed {} samples in {} shard{}\n", format_count(samples), shards.size(),
             shards.size() == 1 ? "" : "s");
}

}  // namespace tarmill
