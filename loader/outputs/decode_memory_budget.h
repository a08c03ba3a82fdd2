#pragma once

#include <algorithm>
#include <condition_variable>
#include <cstddef>
#include <mutex>

#include "common/image/image.h"

namespace tarmill::loader::outputs {

/// Bounds the memory that images take while they are decoded. Half of the budget is for the buffers
/// that threads keep between images. An image that needs more than a thread keeps waits for room in
/// the other half, and an image that needs more than that whole half gets it alone.
class DecodeMemoryBudget {
 public:
  DecodeMemoryBudget(std::size_t budget, std::size_t threads, std::size_t least_kept_by_thread)
      : shared_(budget / 2),
        kept_by_thread_(std::max(budget / 2 / threads, least_kept_by_thread)) {}

  /// An upper bound on the memory that an image needs. A progressive JPEG holds all its
  /// coefficients, and stages may make a copy.
  [[nodiscard]] static std::size_t bytes_for(image::Size image) { return 4 * image.bytes(); }
  [[nodiscard]] bool is_large(image::Size image) const {
    return bytes_for(image) > kept_by_thread_;
  }

  /// Memory for decoding one large image. The constructor waits until there is room.
  class Reservation {
   public:
    Reservation(DecodeMemoryBudget& memory_budget, image::Size image)
        : memory_budget_(memory_budget), bytes_(std::min(bytes_for(image), memory_budget.shared_)) {
      std::unique_lock lock(memory_budget_.mutex_);
      memory_budget_.freed_.wait(
          lock, [&] { return memory_budget_.reserved_ + bytes_ <= memory_budget_.shared_; });
      memory_budget_.reserved_ += bytes_;
    }
    Reservation(const Reservation&) = delete;
    Reservation& operator=(const Reservation&) = delete;
    ~Reservation() {
      const std::scoped_lock lock(memory_budget_.mutex_);
      memory_budget_.reserved_ -= bytes_;
      memory_budget_.freed_.notify_all();
    }

   private:
    DecodeMemoryBudget& memory_budget_;
    const std::size_t bytes_;
  };

 private:
  const std::size_t shared_;
  const std::size_t kept_by_thread_;

  std::mutex mutex_;
  std::condition_variable freed_;
  std::size_t reserved_ = 0;
};

}  // namespace tarmill::loader::outputs
