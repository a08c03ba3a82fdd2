// Compiled and linked against CUDA builds of LibTorch, but not yet run on a GPU.

#include "trainer/group/c10d/backend.h"

#ifdef USE_C10D_NCCL

#include <c10/cuda/CUDAGuard.h>

#include <thread>
#include <torch/csrc/distributed/c10d/ProcessGroupNCCL.hpp>

namespace tarmill {
namespace {

/// Needs TORCH_NCCL_ASYNC_ERROR_HANDLING=0, which the supervisor sets: otherwise LibTorch's
/// watchdog would answer a failed collective by ending the process.
class NcclCommunicator final : public BackendCommunicator {
 public:
  NcclCommunicator(c10::intrusive_ptr<c10d::Backend> backend, at::Device device)
      : BackendCommunicator(std::move(backend), device) {}
  NcclCommunicator(const NcclCommunicator&) = delete;
  NcclCommunicator& operator=(const NcclCommunicator&) = delete;

  // An orderly shutdown would wait for peers, which may be dead.
  ~NcclCommunicator() override {
    settle();
    abort();
  }

 private:
  // `wait` alone only orders two streams, and would let a failed sum be committed.
  void finish(c10d::Work& work) override {
    while (!work.isCompleted()) std::this_thread::yield();
    if (const auto failure = work.exception()) std::rethrow_exception(failure);
    // An aborted kernel ends like any other, and leaves a partial sum.
    if (is_aborted()) throw GroupBroken("the communicator was aborted");
    work.wait();
  }

  void sever() override { backend().abort(); }
};

}  // namespace

std::unique_ptr<Communicator> connect_nccl(const c10::intrusive_ptr<c10d::Store>& store,
                                           const Meeting& meeting) {
  const at::Device device(at::kCUDA, static_cast<at::DeviceIndex>(meeting.device.index));
  const c10::cuda::CUDAGuard current(device);
  // The high priority lets a bucket start while the backward pass fills the GPU.
  const auto options = c10d::ProcessGroupNCCL::Options::create(/*is_high_priority_stream=*/true);
  options->timeout = kCollectiveTimeout;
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
