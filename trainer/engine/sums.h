#pragma once

#include <ATen/ATen.h>

#include <vector>

#include "trainer/engine/engine.h"

namespace tarmill {

/// What a step sums over micro-batches and ranks, in one flat tensor: the gradients in the order in
/// which a backward pass finishes them, then the change of the buffers. It is cut into buckets,
/// and each goes to the other ranks as soon as it is whole.
class Sums {
 public:
  /// Makes each parameter's gradient a view of the flat tensor, and hooks it. With `exact`, each
  /// micro-batch's part becomes fixed point before any sum, so that the order cannot matter.
  Sums(const std::vector<at::Tensor>& parameters, std::int64_t buffer_size, bool exact);
  Sums(const Sums&) = delete;
  Sums& operator=(const Sums&) = delete;
  ~Sums() = default;

  void begin(StepShape shape, Reducer& reducer);

  /// Call after each micro-batch, once its buffer change has been added.
  void end_micro_batch();

  /// Starts the buckets that are left, and adds to `refused` what was unfit for fixed point.
  void start_rest(const at::Tensor& refused);

  /// Call once the reducer has finished. Leaves the totals in the gradients and `buffer_change`.
  void conclude() const;

  /// All of them, with zeros between.
  [[nodiscard]] at::Tensor gradients() const {
    return floats_.narrow(0, 0, buffer_change_.storage_offset());
  }
  [[nodiscard]] const at::Tensor& buffer_change() const { return buffer_change_; }

 private:
  class Hook;
  struct Bucket {
    std::int64_t start = 0;
    std::int64_t size = 0;
    int parts = 0;
    int missing = 0;
  };

  void gradient_is_ready(std::size_t bucket);
  void fold(std::int64_t start, std::int64_t size) const;
  void start_next();

  at::Tensor floats_;
  at::Tensor fixed_;  // Undefined unless exact.
  at::Tensor refused_;
  at::Tensor buffer_change_;
  std::vector<Bucket> buckets_;

  StepShape shape_;
  Reducer* reducer_ = nullptr;
  int micro_batches_left_ = 0;
  std::size_t started_ = 0;
};

}  // namespace tarmill
