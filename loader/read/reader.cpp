#include "loader/read/reader.h"

#include <algorithm>
#include <utility>

#include "common/base/clock.h"
#include "common/base/open_files.h"
#include "common/base/thread_times.h"
#include "loader/read/stage_timer.h"

namespace tarmill::loader::read {

struct Reader::Waiter {
  Done done;
  std::size_t transfers_left = 0;
  std::exception_ptr failure;
};

class Reader::Transfer {
 public:
  std::shared_ptr<const void> memory;
  std::size_t reads_left = 0;
  std::exception_ptr failure;
  std::vector<std::shared_ptr<Waiter>> waiters;
};

Reader::Reader(int max_threads) : unstarted_threads_(affordable_transfers(max_threads)) {}

Reader::~Reader() {
  std::vector<std::jthread> threads;
  {
    const std::scoped_lock lock(mutex_);
    unstarted_threads_ = 0;
    threads.swap(threads_);
  }
  for (std::jthread& thread : threads) thread.request_stop();
  threads.clear();
  // A waiter's callback may own the transfer that holds the waiter.
  for (const Queued& queued : queue_) queued.transfer->waiters.clear();
}

std::shared_ptr<Reader::Transfer> Reader::start(const std::vector<Read>& reads,
                                                std::shared_ptr<const void> memory) {
  auto transfer =
      std::make_shared<Transfer>(Transfer{.memory = std::move(memory), .reads_left = reads.size()});
  {
    const std::scoped_lock lock(mutex_);
    for (const Read& read : reads) {
      queue_.push_back({.read = read, .transfer = transfer});
      queued_bytes_ += read.into.size();
    }
    wake_or_start_thread();
  }
  return transfer;
}

// Requires the lock.
void Reader::wake_or_start_thread() {
  if (idle_threads_ > 0) {
    queued_.notify_one();
  } else if (unstarted_threads_ > 0) {
    --unstarted_threads_;
    ++idle_threads_;
    threads_.emplace_back([this](const std::stop_token& stop) { work(stop); });
  }
}

// From the page cache, a read is over sooner than another thread could wake. But one thread copies
// only a few gigabytes a second, so a long queue is shared among a few. Requires the lock.
bool Reader::wants_help() const {
  constexpr std::ptrdiff_t kMaxCopyingThreads = 16;
  constexpr std::uint64_t kBytesForEach = 2 << 20;
  if (usual_delay_ > kSlowRead) return !queue_.empty();
  const std::ptrdiff_t busy = std::ssize(threads_) - idle_threads_;
  return busy < kMaxCopyingThreads &&
         queued_bytes_ > static_cast<std::uint64_t>(busy) * kBytesForEach;
}

bool Reader::are_done(std::span<const std::shared_ptr<Transfer>> transfers) {
  const std::scoped_lock lock(mutex_);
  return std::ranges::all_of(transfers,
                             [](const auto& transfer) { return transfer->reads_left == 0; });
}

void Reader::when_done(std::span<const std::shared_ptr<Transfer>> transfers, Done done) {
  const auto waiter = std::make_shared<Waiter>(Waiter{.done = std::move(done)});
  {
    const std::scoped_lock lock(mutex_);
    for (const auto& transfer : transfers) {
      if (transfer->reads_left > 0) {
        ++waiter->transfers_left;
        transfer->waiters.push_back(waiter);
      } else if (transfer->failure) {
        waiter->failure = transfer->failure;
      }
    }
    if (waiter->transfers_left > 0) return;
  }
  waiter->done(waiter->failure);
}

void Reader::work(const std::stop_token& stop) {
  constexpr double kBytesCopiedPerSecond = 2e9;
  name_thread("read");
  for (unsigned timer_count = 0;;) {
    Queued next;
    {
      std::unique_lock lock(mutex_);
      queued_.wait(lock, stop, [&] { return !queue_.empty(); });
      if (stop.stop_requested()) return;
      next = std::move(queue_.front());
      queue_.pop_front();
      queued_bytes_ -= next.read.into.size();
      --idle_threads_;
      if (wants_help()) wake_or_start_thread();
    }
    const Stopwatch reading;
    StageTimer timer(timer_count);
    std::exception_ptr failure;
    try {
      next.read.object->read(next.read.offset, next.read.into, stop);
    } catch (...) {
      failure = std::current_exception();
    }
    timer.charge(batch::StageTimes::read);
    finish(*next.transfer, failure,
           reading.seconds() - static_cast<double>(next.read.into.size()) / kBytesCopiedPerSecond);
  }
}

void Reader::finish(Transfer& transfer, const std::exception_ptr& failure, double delay) {
  std::vector<std::shared_ptr<Waiter>> ready;
  {
    const std::scoped_lock lock(mutex_);
    ++idle_threads_;
    // The delay is averaged, since with a half-full cache quick and slow reads alternate.
    usual_delay_ += (delay - usual_delay_) / 16;
    if (!transfer.failure) transfer.failure = failure;
    if (--transfer.reads_left > 0) return;
    for (auto& waiter : std::exchange(transfer.waiters, {})) {
      if (!waiter->failure) waiter->failure = transfer.failure;
      if (--waiter->transfers_left == 0) ready.push_back(std::move(waiter));
    }
  }
  for (const auto& waiter : ready) waiter->done(waiter->failure);
}

}  // namespace tarmill::loader::read
