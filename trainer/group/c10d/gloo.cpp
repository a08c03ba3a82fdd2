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
  ~GlooCommunicator() override { settle(); }

 private:
  void finish(c10d::Work& work) override { work.wait(); }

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
  }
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
