#pragma once

#include <list>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <utility>

#include "common/batch/data_config.h"
#include "loader/outputs/bound_job.h"
#include "loader/server/served_split.h"

namespace tarmill::loader::server {

/// The shards that a loader was started with, which are all that it will ever read. One thread uses
/// this object. Each `outputs` below is as in a job, and a wrong one throws `UsageError`.
class ServedDatasets {
 public:
  /// Opens and indexes those of the `splits` that `data` gives, and its reinforcement sets.
  /// Indexes beyond `index_memory` bytes are mapped from the cache.
  explicit ServedDatasets(batch::DataConfig data, std::uint64_t index_memory = UINT64_MAX,
                          std::span<const shards::Split> splits = shards::kSplits);

  /// The dataset of the loader's own outputs. Null if the loader has no such split.
  [[nodiscard]] const shards::Dataset* dataset(shards::Split split) const {
    return splits_[split] ? splits_[split]->own().get() : nullptr;
  }

  /// Whether `describe` or `bound_job` would not wait. See `ServedSplit::is_ready`.
  [[nodiscard]] bool is_ready(shards::Split split, const recipe::Value& outputs);
  [[nodiscard]] bool is_ready(const std::string& job);

  /// Describes a split and its reinforcement sets; empty if the loader has no such split.
  [[nodiscard]] std::optional<shards::DatasetInfo> describe(shards::Split split,
                                                            const recipe::Value& outputs);

  /// Decodes a job and binds it to its dataset. Recently used jobs are cached. Throws `UsageError`
  /// if the job is wrong or is for another dataset.
  [[nodiscard]] std::shared_ptr<const outputs::BoundJob> bound_job(const std::string& job);

 private:
  [[nodiscard]] std::shared_ptr<const outputs::BoundJob> cached(const std::string& job);

  shards::PerSplit<std::unique_ptr<ServedSplit>> splits_;
  std::shared_ptr<const reinforcement::SetMixture> sets_;  // Null for none.
  /// The cache, by encoded job, with the most recently used first.
  std::list<std::pair<std::string, std::shared_ptr<const outputs::BoundJob>>> bound_jobs_;
};

}  // namespace tarmill::loader::server
