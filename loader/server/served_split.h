#pragma once

#include <future>
#include <list>
#include <memory>

#include "common/selection/sources.h"

namespace tarmill::loader::server {

/// The shards of one split, and the datasets that clients' outputs select from them. One thread
/// uses this object.
class ServedSplit {
 public:
  /// Opens the shards, and selects the loader's own dataset.
  ServedSplit(std::unique_ptr<selection::Sources> sources, const shards::Needs& needs,
              const shards::OpeningRules& rules);

  [[nodiscard]] const std::shared_ptr<const shards::Dataset>& own() const { return own_; }

  /// Whether `dataset` would return or throw at once. If not, the work goes on in the background,
  /// since it may have to index every shard.
  [[nodiscard]] bool is_ready(const shards::Needs& needs);
  /// The samples that have what is needed. Throws `DataError` if there is none.
  [[nodiscard]] std::shared_ptr<const shards::Dataset> dataset(const shards::Needs& needs);

 private:
  struct Opening {
    shards::Needs needs;
    std::shared_future<std::shared_ptr<const shards::Dataset>> dataset;
  };

  [[nodiscard]] Opening& opening_for(const shards::Needs& needs);

  const std::unique_ptr<selection::Sources> sources_;
  shards::OpeningRules rules_;
  const std::shared_ptr<const shards::Dataset> own_;
  /// The most recently used first. Its tasks use the members above.
  std::list<Opening> openings_;
};

}  // namespace tarmill::loader::server
