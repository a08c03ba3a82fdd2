#pragma once

#include "common/selection/selection_store.h"
#include "common/shards/shard_set.h"

namespace tarmill::selection {

/// A source whose shards have been found, and whose lists have been read once.
struct FoundSource {
  FoundSource(Source given, shards::ShardNames found, const storage::StorageOptions& storage);

  /// Its shards, for messages.
  [[nodiscard]] std::string name() const;

  Source spec;
  shards::ShardNames names;
  Lists lists;
};

/// Works out which of the samples that have what is needed pass the source's rules. It looks at the
/// shards in parallel: those of `open` if they serve, or else each for a moment. Throws
/// `UsageError` if no sample has a value that a rule names, or none passes.
[[nodiscard]] NotedSelection work_out_selection(const FoundSource& source,
                                                const shards::ShardAccess& access,
                                                const shards::Needs& needs,
                                                const shards::ShardSet* open);

}  // namespace tarmill::selection
