#pragma once

#include <ATen/ATen.h>

#include <atomic>
#include <chrono>
#include <string>
#include <torch/csrc/distributed/c10d/Backend.hpp>
#include <torch/csrc/distributed/c10d/Store.hpp>
#include <vector>

#include "common/base/bytes.h"
#include "common/base/clock.h"
#include "trainer/group/communicator.h"

namespace tarmill {

/// Failures are found by `Membership`. This only ends a collective that had to be left behind; in a
/// group that is merely slow, it costs a re-forming.
inline constexpr std::chrono::minutes kCollectiveTimeout{30};

[[nodiscard]] inline Bytes as_bytes(const std::string& text) { return {text.begin(), text.end()}; }

[[nodiscard]] inline std::chrono::milliseconds as_milliseconds(double seconds) {
  return std::chrono::ceil<std::chrono::milliseconds>(Seconds(seconds));
}

[[nodiscard]] inline std::string first_line(const std::exception& error) {
  const std::string_view what = error.what();
  return std::string(what.substr(0, what.find('\n')));
}

/// What Gloo and NCCL share. A subclass's destructor calls `settle`.
class BackendCommunicator : public Communicator {
 public:
  void start_sum(const at::Tensor& tensor) final;
  void wait() final;
  void sum(std::span<std::int64_t> values) final;
  void broadcast(std::span<std::uint8_t> bytes, int root) final;
  void abort() final;

 protected:
  /// `home` is where the back end wants its tensors.
  BackendCommunicator(c10::intrusive_ptr<c10d::Backend> backend, at::Device home)
      : backend_(std::move(backend)), home_(home) {}

  [[nodiscard]] c10d::Backend& backend() const { return *backend_; }
  [[nodiscard]] c10::intrusive_ptr<c10d::Backend> release_backend() { return std::move(backend_); }
  [[nodiscard]] bool is_aborted() const { return aborted_; }

  /// Ends whatever is still under way.
  void settle() noexcept;

 private:
  /// Returns once `work` has ended on this rank, and throws if it failed.
  virtual void finish(c10d::Work& work) = 0;
  /// Makes all work end soon. Called once, from any thread.
  virtual void sever() = 0;

  template <class Start>
  void start(const Start& start);
  template <class Start>
  void run_on_host(const at::Tensor& tensor, const Start& start);

  c10::intrusive_ptr<c10d::Backend> backend_;
  at::Device home_;
  std::vector<c10::intrusive_ptr<c10d::Work>> started_;
  std::string failure_;
  std::atomic<bool> aborted_ = false;
};

/// Each blocks until all ranks are connected.
[[nodiscard]] std::unique_ptr<Communicator> connect_gloo(
    const c10::intrusive_ptr<c10d::Store>& store, const Meeting& meeting);
[[nodiscard]] std::unique_ptr<Communicator> connect_nccl(
    const c10::intrusive_ptr<c10d::Store>& store, const Meeting& meeting);

}  // namespace tarmill
