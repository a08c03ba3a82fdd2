#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>

#include "loader/pipeline/pipeline.h"

namespace tarmill::loader::commands {

/// A range of the samples that a trainer would be given, made in this process.
class StreamSlice {
 public:
  /// An empty `count` means one epoch. A validation slice ends at the split's last sample.
  StreamSlice(recipe::Value recipe, shards::Split split, std::int64_t from,
              std::optional<std::int64_t> count);

  [[nodiscard]] const outputs::BoundJob& bound_job() const { return *bound_job_; }
  /// Whether the recipe has `data.outputs`.
  [[nodiscard]] bool has_named_outputs() const {
    return !bound_job_->stream().job().outputs.is_null();
  }
  [[nodiscard]] const batch::BatchPlan& plan() const { return plan_; }

  /// Calls `use` on each batch in order. Shows a progress bar, and warns of each bad sample.
  void for_each_batch(const pipeline::PipelineOptions& options,
                      const std::function<void(const batch::Batch&)>& use) const;

 private:
  std::shared_ptr<const outputs::BoundJob> bound_job_;
  batch::BatchPlan plan_;
};

}  // namespace tarmill::loader::commands
