#include <thread>
#include <torch/csrc/distributed/c10d/ProcessGroupGloo.hpp>

#include "trainer/group/c10d/backend.h"

namespace tarmill {
namespace {

class GlooCommunicator final : public BackendCommunicator {
 public:
  explicit GlooCommunicator(c10::intrusive_ptr<c10d::Backend> backend)
      : BackendCommunicator(std::move(backend), at::kCPU) {}
  GlooCommunicator(const GlooCommunicator&) = delete;
  GlooCommunicator& operator=(const GlooCommunicator&) = delete;
  ~GlooCommunicator() override {
    settle();
    // Its destructor waits for the stuck operation's timeout.
    if (is_stuck())
      std::thread([backend = release_backend()]() mutable { backend.reset(); }).detach();
  }

 private:
  // Now and then an operation whose peer has died stays asleep, although its connections are
  // closed. With nothing left to receive it can no longer write to its tensor, so it is left
  // behind.
  void finish(c10d::Work& work) override {
    while (!is_stuck()) {
      try {
        work.wait(std::chrono::milliseconds(100));
        return;
      } catch (const std::exception&) {
        if (work.isCompleted()) break;
        if (severed_) ++waits_since_severed_;
      }
    }
    if (!work.isCompleted()) throw GroupBroken("a collective did not end with its connections");
    work.wait();
  }

  // Counted in waits, since by the clock a freeze of the whole process would look the same.
  [[nodiscard]] bool is_stuck() const { return waits_since_severed_ >= 10; }

  // Gloo's own `abort` wakes nothing. A receive that times out does: it closes every connection.
  void sever() override {
    constexpr int kUnusedTag = 0x7A51;
    for (int peer = 0; peer < backend().getSize(); ++peer) {
      std::vector nothing{at::empty({1})};
      try {
        if (peer != backend().getRank()) {
          backend().recv(nothing, peer, kUnusedTag)->wait(std::chrono::milliseconds(1));
        }
      } catch (const std::exception&) {
        continue;
      }
    }
    severed_ = true;
  }

  std::atomic<bool> severed_ = false;
  int waits_since_severed_ = 0;
};

}  // namespace

std::unique_ptr<Communicator> connect_gloo(const c10::intrusive_ptr<c10d::Store>& store,
                                           const Meeting& meeting) {
  const auto options =
      c10d::ProcessGroupGloo::Options::create(as_milliseconds(meeting.timeout_seconds));
  options->devices.push_back(c10d::ProcessGroupGloo::createDeviceForHostname(meeting.host));
  // Held as its base from here on: the stand-in headers cannot serve its inline functions.
  const c10::intrusive_ptr<c10d::Backend> backend =
      c10::make_intrusive<c10d::ProcessGroupGloo>(store, meeting.rank, meeting.size, options);
  backend->setTimeout(kCollectiveTimeout);
  return std::make_unique<GlooCommunicator>(backend);
}

}  // namespace tarmill
