#pragma once

#include <cstdint>
#include <memory>

#include "common/augment/chain.h"
#include "common/order/sample_order.h"
#include "common/recipe/quantity.h"
#include "common/shards/dataset.h"
#include "common/stream/job.h"

namespace tarmill {

/// A job bound to its dataset: what stands at each position. Immutable, so threads share it.
class Feed {
 public:
  /// Throws `UsageError` if the job's stages are wrong.
  Feed(std::shared_ptr<const Dataset> dataset, Job job)
      : dataset_(std::move(dataset)),
        job_(std::move(job)),
        order_(dataset_->ends(), job_.seed, job_.shuffle),
        chain_(Setting(job_.stages, "stages")) {
    if (job_.split == Split::train) dataset_->check_room_for(job_.shuffle.shards);
  }

  [[nodiscard]] const Dataset& dataset() const { return *dataset_; }
  [[nodiscard]] const Job& job() const { return job_; }
  [[nodiscard]] const Chain& chain() const { return chain_; }

  /// What the sizes of the micro-batch from `first` go by.
  [[nodiscard]] Moment moment_of(std::int64_t first) const {
    return {.samples = first - first % job_.step, .epoch_length = dataset_->size()};
  }

  /// Of the pictures of that micro-batch, unless it depends on them.
  [[nodiscard]] std::optional<Size> fixed_size(std::int64_t first) const {
    return chain_.fixed_size(moment_of(first));
  }

  /// One past the last position.
  [[nodiscard]] std::int64_t end() const {
    return job_.split == Split::val ? dataset_->size() : kMaxPosition;
  }

  [[nodiscard]] std::int64_t sample_at(std::int64_t position) const {
    return job_.split == Split::val ? position : order_.sample_at(position);
  }

 private:
  std::shared_ptr<const Dataset> dataset_;
  Job job_;
  SampleOrder order_;
  Chain chain_;
};

}  // namespace tarmill
