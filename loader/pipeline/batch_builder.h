#pragma once

#include <memory>
#include <vector>

#include "common/base/buffer_pool.h"
#include "loader/outputs/bound_job.h"

namespace tarmill::loader::pipeline {

/// Throws `UsageError` unless `count` samples of this size fit in `budget` bytes.
void require_fit(std::size_t count, std::size_t sample_bytes, std::size_t budget);

/// One micro-batch on its way from stored bytes to the outgoing message. It is made in rounds: the
/// first has all rows, and each later one those whose bad samples have given way to others.
class BatchBuilder {
 public:
  /// Returns that many bytes, for the batch's images.
  using Allocator = std::function<Buffer(std::size_t bytes)>;

  /// The consecutive rows that one thread processes at a time.
  struct Slice {
    std::size_t first = 0;
    std::size_t count = 0;
  };

  /// `encoded` has been read for `job`. The batch may take up to `memory` bytes.
  BatchBuilder(std::shared_ptr<const outputs::BoundJob> job,
               std::shared_ptr<read::EncodedBatch> encoded, std::size_t memory);

  /// Begins a round, whose samples have been read, and returns its slices.
  [[nodiscard]] std::vector<Slice> begin_round(const Allocator& allocate,
                                               outputs::ViewRenderer renderer);

  /// Fills a slice. Threads may process different slices at the same time.
  void process(Slice slice, outputs::Workspace& workspace,
               outputs::DecodeMemoryBudget& memory_budget) noexcept;

  /// Ends a round, once all its slices are processed. Returns whether samples have been replaced,
  /// and must be read for another round. Throws the failure of the first sample that had one.
  [[nodiscard]] bool end_round();

  /// Returns the batch, after the last round.
  [[nodiscard]] batch::Batch finish() &&;

 private:
  void start_columns(const Allocator& allocate, outputs::ViewRenderer& renderer);
  void fill_rows(std::span<outputs::Row> rows, outputs::ViewRenderer renderer) noexcept;
  [[nodiscard]] std::size_t views_left(std::size_t row) const;
  void replace(outputs::Row& row);

  std::shared_ptr<const outputs::BoundJob> job_;
  std::shared_ptr<read::EncodedBatch> encoded_;
  std::size_t memory_;
  std::vector<outputs::Row> rows_;
  std::vector<std::size_t> round_rows_;  // The rows of this round, in order.
  int round_ = 0;
  std::vector<std::unique_ptr<outputs::Column>> columns_;
  std::vector<batch::BadSample> bad_;
};

}  // namespace tarmill::loader::pipeline
