#pragma once

#include <optional>
#include <stop_token>

#include "common/batch/batch.h"
#include "common/batch/batch_plan.h"
#include "common/batch/job.h"
#include "common/shards/dataset_info.h"

namespace tarmill::batch {

/// Where a trainer gets its data. One thread uses it. Waits throw `Cancelled` when told to stop.
class BatchSource {
 public:
  virtual ~BatchSource() = default;

  /// Describes the samples of a split that are usable for `outputs`, which are as in a job. Empty
  /// if the source has no such split. Call it before setting a plan whose job has outputs.
  virtual std::optional<shards::DatasetInfo> describe(shards::Split split,
                                                      const recipe::Value& outputs,
                                                      const std::stop_token& stop) = 0;

  /// Starts to fetch the micro-batches of `plan`, in place of those of any earlier plan.
  virtual void set_plan(const Job& job, BatchPlan plan) = 0;

  /// Waits for the plan's next micro-batch. Requires that the plan has not ended.
  virtual Batch next(const std::stop_token& stop) = 0;

  /// Whether `next` would return a batch at once. False if it would throw.
  [[nodiscard]] virtual bool has_next() = 0;
};

}  // namespace tarmill::batch
