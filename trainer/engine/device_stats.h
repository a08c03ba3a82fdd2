#pragma once

#include "trainer/engine/step_stats.h"
#include "trainer/tensor/device_context.h"
#include "trainer/tensor/stream_event.h"

namespace tarmill::trainer::engine {

/// A `StepStats` on the device, so that counting needs no wait. The stats are kept as several terms
/// that the host adds up in `read`, since each addition on the device would be a launch.
class DeviceStats {
 public:
  explicit DeviceStats(const tensor::DeviceContext& context);

  /// All the terms in one tensor, to be zeroed or all-reduced.
  [[nodiscard]] const at::Tensor& tensor() const { return values_; }
  [[nodiscard]] at::Tensor operator[](std::int64_t StepStats::* field) const;
  [[nodiscard]] at::Tensor metric(std::size_t index) const;

  /// Adds the weighted sum of `values` to a fixed-point field. See `add_fixed_point` for `terms`.
  void add_weighted(const at::Tensor& field, const at::Tensor& values, const at::Tensor& weights,
                    int terms) const;
  /// `truth` is in the form of `DeviceBatch::labels`. With a list of labels, any of them is a hit.
  void count_hits(const at::Tensor& logits, const at::Tensor& truth,
                  const at::Tensor& weights) const;

  /// Uploads the host's term. Call this at most once between two reads.
  void set_from_host(StepStats stats) const;

  /// Starts a non-blocking copy of the stats to the host.
  void start_reading();
  /// Waits for the copy that `start_reading` started, and returns the stats.
  [[nodiscard]] StepStats read() const;

 private:
  c10::Stream stream_;
  at::Tensor values_;
  at::Tensor to_device_;
  at::Tensor from_device_;
  tensor::StreamEvent arrived_;
};

}  // namespace tarmill::trainer::engine
