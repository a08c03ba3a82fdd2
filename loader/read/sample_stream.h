#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "common/augment/size_schedule.h"
#include "common/batch/job.h"
#include "common/order/mix_order.h"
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
  /// The sample that stands at `position` once `attempt` + 1 samples have turned out bad there.
  [[nodiscard]] std::int64_t substitute_at(std::int64_t position, int attempt) const {
    return order_.substitute_at(position, attempt);
  }

  /// The sources whose shards must be opened as their draws reach them. The stored order counts as
  /// source 0, whose draws are the positions.
  [[nodiscard]] std::span<const std::size_t> lazy_sources() const { return lazy_sources_; }
  [[nodiscard]] std::int64_t draws_before(std::size_t source, std::int64_t position) const {
    return is_shuffled() ? order_.draws_before(source, position) : position;
  }
  /// The shards that a stretch of a source's draws around `draw` reads.
  [[nodiscard]] order::ShardGroup group_at(std::size_t source, std::int64_t draw) const;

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
  order::MixOrder order_;
  std::vector<std::size_t> lazy_sources_;
};

}  // namespace tarmill::loader::read
