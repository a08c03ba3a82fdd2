#pragma once

#include <map>
#include <memory>
#include <mutex>
#include <span>
#include <vector>

#include "common/selection/class_names.h"
#include "common/selection/selection_pass.h"
#include "common/shards/open_lazily.h"

namespace tarmill::selection {

/// The sources of one split, from which datasets are opened for any needs. Those datasets share the
/// open shards. Any thread may use this object.
class Sources {
 public:
  /// Throws `UsageError` if the sources' class names disagree and are not to be `joined`.
  Sources(std::vector<FoundSource> sources, shards::ShardAccess access,
          const JoinedClasses& joined);

  [[nodiscard]] std::span<const FoundSource> found() const { return sources_; }

  /// The selected samples that have what is needed, in the cheapest way that the rules allow.
  [[nodiscard]] std::shared_ptr<const shards::Dataset> open(const shards::Needs& needs,
                                                            shards::OpeningRules rules);

  /// Opens all the shards of one of the sources, unless they are open with enough members.
  [[nodiscard]] std::shared_ptr<const shards::ShardSet> open_shards(const FoundSource& source,
                                                                    shards::Members members);

 private:
  [[nodiscard]] std::shared_ptr<const shards::Dataset> open_one(const FoundSource& source,
                                                                const shards::Needs& needs,
                                                                shards::OpeningRules rules);
  /// `open` is null for a lazy dataset.
  [[nodiscard]] std::shared_ptr<const shards::Dataset> open_selection(
      const FoundSource& source, const shards::Needs& needs,
      const std::shared_ptr<const shards::ShardSet>& open) const;

  const std::vector<FoundSource> sources_;
  const shards::ShardAccess access_;
  const bool joins_classes_;
  ClassNames classes_;

  std::mutex mutex_;
  std::map<std::vector<std::string>, std::shared_ptr<const shards::ShardSet>>
      open_;  // By their names.
};

/// Finds the shards of `split` that the sources name, and reads their lists once.
[[nodiscard]] std::vector<FoundSource> find_sources(std::span<const Source> sources,
                                                    shards::Split split,
                                                    shards::ShardFinder& finder,
                                                    const storage::StorageOptions& storage);

}  // namespace tarmill::selection
