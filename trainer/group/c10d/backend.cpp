#include "trainer/group/c10d/backend.h"

#include <utility>

namespace tarmill {

template <class Start>
void BackendCommunicator::start(const Start& start) {
  try {
    if (failure_.empty()) started_.push_back(start());
  } catch (const std::exception& error) {
    failure_ = first_line(error);
  }
}

template <class Start>
void BackendCommunicator::run_on_host(const at::Tensor& tensor, const Start& start) {
  std::vector tensors{tensor.to(home_)};
  this->start([&] { return start(tensors); });
  wait();
  if (!home_.is_cpu()) tensor.copy_(tensors.front());
}

void BackendCommunicator::start_sum(const at::Tensor& tensor) {
  std::vector tensors{tensor};
  start([&] { return backend_->allreduce(tensors); });
}

void BackendCommunicator::wait() {
  // Each one counts: they end out of order, and a later one can succeed where an earlier failed.
  for (const auto& work : std::exchange(started_, {})) {
    if (!failure_.empty()) abort();
    try {
      finish(*work);
    } catch (const std::exception& error) {
      if (failure_.empty()) failure_ = first_line(error);
    }
  }
  if (failure_.empty()) return;
  abort();
  throw GroupBroken("{}", failure_);
}

void BackendCommunicator::sum(std::span<std::int64_t> values) {
  run_on_host(at::from_blob(values.data(), {std::ssize(values)}, at::kLong),
              [&](std::vector<at::Tensor>& tensors) { return backend_->allreduce(tensors); });
}

void BackendCommunicator::broadcast(std::span<std::uint8_t> bytes, int root) {
  c10d::BroadcastOptions options;
  options.rootRank = root;
  run_on_host(
      at::from_blob(bytes.data(), {std::ssize(bytes)}, at::kByte),
      [&](std::vector<at::Tensor>& tensors) { return backend_->broadcast(tensors, options); });
}

void BackendCommunicator::abort() {
  if (!aborted_.exchange(true)) sever();
}

void BackendCommunicator::settle() noexcept {
  if (started_.empty()) return;
  try {
    abort();
    wait();
  } catch (const std::exception&) {
    return;  // They were meant to fail.
  }
}

}  // namespace tarmill
