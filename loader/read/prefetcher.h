#pragma once

#include <cstdint>
#include <exception>
#include <functional>
#include <map>
#include <memory>
#include <vector>

#include "common/base/buffer_pool.h"
#include "common/base/clock.h"
#include "common/batch/batch_plan.h"
#include "loader/read/encoded_batch.h"

namespace tarmill::loader::read {

/// Reads micro-batches before they are asked for, going by the requests' hints. Successive steps
/// walk the same runs of neighbouring samples, so one read serves many steps.
///
/// The prefetcher is only a cache: a wrong hint costs a read, and changes no result. One
/// thread at a time calls it.
class Prefetcher {
 public:
  using Done = std::function<void(std::shared_ptr<EncodedBatch>, std::exception_ptr)>;

  /// Looks as far ahead as `memory` bytes allow, with up to `reads_in_flight` reads at once.
  Prefetcher(std::size_t memory, int reads_in_flight);

  /// Calls `done`, on any thread, once the micro-batch has been read or has failed. Requires
  /// that its shards are open.
  void fetch(const std::shared_ptr<const ReadPlan>& plan, const batch::BatchRequest& request,
             Done done);

  /// Reads the parts that have been asked for since `batch` was fetched, and then calls `done` as
  /// `fetch` does. Unlike `fetch`, any thread may call this.
  void fetch_rest(const std::shared_ptr<EncodedBatch>& batch, const Done& done);

 private:
  /// A lane is the series of micro-batches that one hint describes.
  struct LaneId {
    const ReadPlan* plan;
    int count;
    std::int64_t stride;
    std::int64_t phase;
    auto operator<=>(const LaneId&) const = default;
  };
  struct Lane {
    std::map<std::int64_t, std::shared_ptr<EncodedBatch>> batches;  // By first position.
    Stopwatch since_use;
    int steps = 0;       // How many micro-batches have been asked for, up to the longest run.
    int late_steps = 0;  // How many were asked for while they were still being prefetched.
  };

  [[nodiscard]] int affordable_steps(const ReadPlan& plan, int count) const;
  void plan_reads(Lane& lane, const std::shared_ptr<const ReadPlan>& plan,
                  const batch::BatchRequest& request);

  BufferPool pool_;
  std::map<LaneId, Lane> lanes_;
  Reader reader_;
};

}  // namespace tarmill::loader::read
