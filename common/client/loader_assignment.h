#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "common/batch/batch_plan.h"

namespace tarmill::client {

/// Which loader makes which micro-batch. Clients that see the same loaders agree without talking.
///
/// A *slot* is the k-th micro-batch of every step. A slot walks the same runs of samples from step
/// to step, so it keeps its loader, whose reads can then be long. With two or more loaders for each
/// slot, they take the steps in turn: reads are shorter, but all the loaders work at once.
///
/// The work is dealt among all the loaders, available or not, and each micro-batch has a fixed
/// order of substitutes. So when a loader is rested, only its own work moves, and the others can
/// use all that they have prefetched.
class LoaderAssignment {
 public:
  struct Assigned {
    std::size_t loader = 0;
    batch::BatchRequest request;  // Its hint covers only the steps that go to the same loader.
  };

  /// `available` says of each loader whether it can be asked now. At least one must be.
  LoaderAssignment(const batch::BatchPlan& plan, std::vector<bool> available);

  [[nodiscard]] Assigned assign(const batch::BatchRequest& request) const;

  /// How many loaders serve the plan's own micro-batches.
  [[nodiscard]] int busy_loaders() const;

 private:
  [[nodiscard]] std::size_t substitute_for(std::int64_t home, std::int64_t piece) const;

  batch::BatchPlan plan_;
  std::vector<bool> available_;
  std::int64_t loaders_;
  std::int64_t slots_;  // Micro-batches in a step, over all clients.
  std::int64_t turns_;  // Loaders for each slot.
};

}  // namespace tarmill::client
