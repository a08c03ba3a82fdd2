#pragma once

#include <future>
#include <list>
#include <memory>

#include "common/shards/open_dataset.h"

namespace tarmill::loader::server {

/// The shards of one split, and the datasets that clients' outputs select from them. One thread
/// uses this object.
class ServedSplit {
 public:
  /// Opens the shards, and selects the loader's own dataset.
  ServedSplit(shards::ShardNames names, shards::ShardAccess access, const shards::Needs& needs,
              const shards::OpeningRules& rules);

  [[nodiscard]] const std::shared_ptr<const shards::Dataset>& own() const { return own_; }

  /// Whether `dataset` would return or throw at once. If not, the work goes on in the background,
  /// since it may have to index every shard.
  [[nodiscard]] bool is_ready(const shards::Needs& needs);
  /// The samples that have what is needed. Throws `DataError` if there is none.
  [[nodiscard]] std::shared_ptr<const shards::Dataset> dataset(const shards::Needs& needs);

 private:
  struct Selection {
    shards::Needs needs;
    std::shared_future<std::shared_ptr<const shards::Dataset>> dataset;
  };

  [[nodiscard]] Selection& selection(const shards::Needs& needs);
  [[nodiscard]] std::shared_ptr<const shards::ShardSet> with_all_members();

  const shards::ShardNames names_;
  shards::ShardAccess access_;
  shards::OpeningRules rules_;
  const std::shared_ptr<const shards::Dataset> own_;
  std::mutex opening_;
  std::shared_ptr<const shards::ShardSet> all_members_;  // Guarded by `opening_`.
  /// The most recently used first. Its tasks use the members above.
  std::list<Selection> selections_;
};

}  // namespace tarmill::loader::server
