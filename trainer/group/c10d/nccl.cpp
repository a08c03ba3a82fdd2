// Compiled and linked against CUDA builds of LibTorch, but not yet run on a GPU.

#include "trainer/group/c10d/backend.h"

#ifdef USE_C10D_NCCL

#include <c10/cuda/CUDAGuard.h>

#include <atomic>
#include <thread>
#include <torch/csrc/distributed/c10d/ProcessGroupNCCL.hpp>

namespace tarmill {
namespace {

/// Needs TORCH_NCCL_ASYNC_ERROR_HANDLING=0, which the supervisor sets: otherwise LibTorch's
/// watchdog would answer a failed collective by ending the process.
class NcclCommunicator final : public Communicator {
 public:
  NcclCommunicator(c10::intrusive_ptr<c10d::Backend> backend, at::Device device)
      : backend_(std::move(backend)), device_(device) {}
  NcclCommunicator(const NcclCommunicator&) = delete;
  NcclCommunicator& operator=(const NcclCommunicator&) = delete;

  // An orderly shutdown would wait for peers, which may be dead.
  ~NcclCommunicator() override {
    abort();
    finish_all();
  }

  void start_sum(const at::Tensor& tensor) override {
    std::vector tensors{tensor};
    attempt([&] { started_.push_back(backend_->allreduce(tensors)); });
  }

  // Collectives run in order, so the last stands for all. Its `wait` only orders two streams.
  void join() override {
    if (!started_.empty()) attempt([&] { started_.back()->wait(); });
  }

  void wait() override {
    finish_all();
    if (!failure_.empty()) throw GroupBroken("{}", failure_);
  }

  void sum(std::span<std::int64_t> values) override {
    through_device(at::from_blob(values.data(), {std::ssize(values)}, at::kLong),
                   [&](std::vector<at::Tensor>& tensors) { return backend_->allreduce(tensors); });
  }

  void broadcast(std::span<std::uint8_t> bytes, int root) override {
    c10d::BroadcastOptions options;
    options.rootRank = root;
    through_device(
        at::from_blob(bytes.data(), {std::ssize(bytes)}, at::kByte),
        [&](std::vector<at::Tensor>& tensors) { return backend_->broadcast(tensors, options); });
  }

  void abort() override {
    if (!aborted_.exchange(true)) backend_->abort();
  }

 private:
  template <class Action>
  void attempt(const Action& action) {
    try {
      if (failure_.empty()) action();
    } catch (const std::exception& error) {
      failure_ = first_line(error);
      abort();
    }
  }

  template <class Start>
  void through_device(const at::Tensor& on_host, const Start& start) {
    std::vector tensors{on_host.to(device_)};
    attempt([&] { started_.push_back(start(tensors)); });
    wait();
    on_host.copy_(tensors.front());
  }

  void finish_all() {
    for (const auto& work : std::exchange(started_, {})) {
      // `wait` alone only orders two streams, and would let a failed sum be committed.
      while (!work->isCompleted()) std::this_thread::yield();
      attempt([&] {
        if (const auto failure = work->exception()) std::rethrow_exception(failure);
        // An aborted kernel ends like any other, and leaves a partial sum.
        if (aborted_) throw GroupBroken("the communicator was aborted");
        work->wait();
      });
    }
  }

  const c10::intrusive_ptr<c10d::Backend> backend_;
  const at::Device device_;
  std::vector<c10::intrusive_ptr<c10d::Work>> started_;
  std::string failure_;
  std::atomic<bool> aborted_ = false;
};

}  // namespace

std::unique_ptr<Communicator> connect_nccl(const c10::intrusive_ptr<c10d::Store>& store,
                                           const Meeting& meeting) {
  const at::Device device(at::kCUDA, static_cast<at::DeviceIndex>(meeting.device.index));
  const c10::cuda::CUDAGuard current(device);
  // The high priority lets a bucket start while the backward pass fills the GPU.
  const auto options = c10d::ProcessGroupNCCL::Options::create(/*is_high_priority_stream=*/true);
  options->timeout = kNoCollectiveTimeout;
  const auto backend =
      c10::make_intrusive<c10d::ProcessGroupNCCL>(store, meeting.rank, meeting.size, options);
  // Here a wait for a dead rank can be abandoned; in the first collective it could not.
  backend->eagerConnectSingleDevice(device);
  return std::make_unique<NcclCommunicator>(backend, device);
}

}  // namespace tarmill

#else

namespace tarmill {

std::unique_ptr<Communicator> connect_nccl(const c10::intrusive_ptr<c10d::Store>& /*store*/,
                                           const Meeting& /*meeting*/) {
  throw UsageError("this build has no NCCL. Build against a CUDA build of LibTorch.");
}

}  // namespace tarmill

#endif
