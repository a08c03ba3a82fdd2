#pragma once

#include <cstdint>
#include <memory>

#include "common/augment/size_schedule.h"
#include "common/batch/job.h"
#include "common/order/sample_order.h"
#include "common/shards/dataset.h"

namespace tarmill::loader::read {

/// Which sample of a dataset a job has at each position. Immutable, so threads share it.
class SampleStream {
 public:
  SampleStream(std::shared_ptr<const shards::Dataset> dataset, batch::Job job);

  [[nodiscard]] const shards::Dataset& dataset() const { return *dataset_; }
  [[nodiscard]] const batch::Job& job() const { return job_; }

  /// One past the last position.
  [[nodiscard]] std::int64_t end() const;
  [[nodiscard]] std::int64_t sample_at(std::int64_t position) const;
  /// The shards that a stretch of the stream around `position` reads.
  [[nodiscard]] order::ShardGroup group_at(std::int64_t position) const;
  /// The sample that stands at `position` once `attempt` + 1 samples have turned out bad there.
  [[nodiscard]] std::int64_t substitute_at(std::int64_t position, int attempt) const;
  /// How many positions from this one on are views of one sample, and so may share a decode.
  [[nodiscard]] int views_left_at(std::int64_t position) const;

  /// The training progress that decides the image sizes of the micro-batch at position `first`.
  [[nodiscard]] augment::TrainingProgress progress_at(std::int64_t first) const {
    return {.samples = first - first % job_.step, .epoch_length = dataset_->size()};
  }

 private:
  [[nodiscard]] bool is_shuffled() const {
    return job_.split == shards::Split::train && job_.views.count == 0;
  }
  [[nodiscard]] int views_of_sample() const { return std::max(job_.views.count, 1); }

  std::shared_ptr<const shards::Dataset> dataset_;
  batch::Job job_;
  order::SampleOrder order_;
};

}  // namespace tarmill::loader::read
