#pragma once

#include <memory>

#include "loader/outputs/registry.h"

namespace tarmill::loader::outputs {

/// A job bound to its dataset, which says what is at each position. Immutable, so threads share it.
class BoundJob final : public read::ReadPlan {
 public:
  /// `dataset` was selected for the job's outputs. See `make_outputs` for `sets` and for errors.
  BoundJob(std::shared_ptr<const shards::Dataset> dataset, batch::Job job,
           std::shared_ptr<const reinforcement::SetMixture> sets = {});

  [[nodiscard]] const read::SampleStream& stream() const override { return stream_; }
  [[nodiscard]] const Outputs& outputs() const { return outputs_; }

  [[nodiscard]] std::size_t stored_bytes() const override;
  /// The usual memory that a sample of the micro-batch at `first` takes, stored and decoded.
  [[nodiscard]] std::size_t sample_bytes(std::int64_t first) const;

  void locate(read::EncodedSample& sample) const override;
  /// See `Output::locate_rest`.
  void locate_rest(read::EncodedSample& sample) const;

 private:
  read::SampleStream stream_;
  Outputs outputs_;
};

}  // namespace tarmill::loader::outputs
