#pragma once

#include <condition_variable>
#include <cstdint>
#include <deque>
#include <exception>
#include <functional>
#include <memory>
#include <mutex>
#include <span>
#include <thread>
#include <vector>

#include "common/storage/object.h"

namespace tarmill::loader::read {

struct Read {
  const storage::Object* object = nullptr;
  std::uint64_t offset = 0;
  std::span<std::uint8_t> into;
};

/// Keeps many reads in flight, on threads of its own: storage may block for long, and a decoding
/// thread never should.
class Reader {
 public:
  /// A set of reads that is under way or done.
  class Transfer;
  /// A callback that gets the first failure, or null. It is called on any thread.
  using Done = std::function<void(std::exception_ptr)>;

  /// Starts threads as it needs them, up to `max_threads` or what the limit on open files allows.
  explicit Reader(int max_threads);
  Reader(const Reader&) = delete;
  Reader& operator=(const Reader&) = delete;
  /// Waits for the reads in flight and drops the rest; their callbacks are never called.
  ~Reader();

  /// `memory` keeps the reads' objects and buffers alive, for as long as the transfer is held.
  [[nodiscard]] std::shared_ptr<Transfer> start(const std::vector<Read>& reads,
                                                std::shared_ptr<const void> memory);

  /// Whether every one of `transfers` has ended.
  [[nodiscard]] bool are_done(std::span<const std::shared_ptr<Transfer>> transfers);

  /// Calls `done` once every one of `transfers` has ended, at once if they have.
  void when_done(std::span<const std::shared_ptr<Transfer>> transfers, Done done);

 private:
  static constexpr double kSlowRead = 200e-6;  // In seconds.

  struct Waiter;
  struct Queued {
    Read read;
    std::shared_ptr<Transfer> transfer;
  };

  [[nodiscard]] bool wants_help() const;
  void wake_or_start_thread();
  void work(const std::stop_token& stop);
  void finish(Transfer& transfer, const std::exception_ptr& failure, double delay);

  std::mutex mutex_;  // Also guards every transfer and waiter.
  std::condition_variable_any queued_;
  std::deque<Queued> queue_;
  std::uint64_t queued_bytes_ = 0;
  double usual_delay_ = kSlowRead * 2;  // A read's average time beyond copying, in seconds.
  int idle_threads_ = 0;
  int unstarted_threads_;
  std::vector<std::jthread> threads_;
};

}  // namespace tarmill::loader::read
