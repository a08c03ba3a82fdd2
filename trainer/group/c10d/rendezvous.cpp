#include <future>
#include <thread>

#include "trainer/group/c10d/backend.h"

namespace tarmill {
namespace {

/// One generation's corner of the store, in which a back end swaps addresses. Its waits last until
/// they are told to stop: `Membership` knows whether a missing rank is slow or dead.
class MeetingStore final : public c10d::Store {
 public:
  MeetingStore(const Meeting& meeting, std::stop_token stop)
      : store_(meeting.store), prefix_(meeting.prefix), stop_(std::move(stop)) {}

  c10::intrusive_ptr<c10d::Store> clone() override {
    return c10::make_intrusive<MeetingStore>(Meeting{.store = store_, .prefix = prefix_}, stop_);
  }

  void set(const std::string& key, const Bytes& value) override {
    store_->set(prefix_ + key, std::string(text_of(value)));
  }

  Bytes get(const std::string& key) override {
    for (double pause = 0.001;; pause = std::min(pause * 1.5, 0.05)) {
      if (const auto value = store_->get(prefix_ + key)) return as_bytes(*value);
      if (!sleep_for(pause, stop_)) throw Cancelled();
    }
  }

  void wait(const std::vector<std::string>& keys) override {
    for (const std::string& key : keys) get(key);
  }

  void wait(const std::vector<std::string>& keys,
            const std::chrono::milliseconds& /*timeout*/) override {
    wait(keys);
  }

  bool check(const std::vector<std::string>& keys) override {
    return std::ranges::all_of(
        keys, [&](const auto& key) { return store_->get(prefix_ + key).has_value(); });
  }

  std::int64_t add(const std::string& /*key*/, std::int64_t /*value*/) override { refuse(); }
  bool deleteKey(const std::string& /*key*/) override { refuse(); }
  std::int64_t getNumKeys() override { refuse(); }

 private:
  [[noreturn]] static void refuse() { throw std::logic_error("connecting needs only set and get"); }

  std::shared_ptr<tarmill::Store> store_;
  std::string prefix_;
  std::stop_token stop_;
};

}  // namespace

// A back end that loses a rank while connecting blocks for several timeouts, and nothing can wake
// it. So it connects on a thread that can be left behind.
std::unique_ptr<Communicator> connect_ranks(const Meeting& meeting, const std::stop_token& stop) {
  std::packaged_task<std::unique_ptr<Communicator>()> connect([meeting, stop] {
    const auto store = c10::make_intrusive<MeetingStore>(meeting, stop);
    return meeting.comms == Comms::nccl ? connect_nccl(store, meeting)
                                        : connect_gloo(store, meeting);
  });
  auto connected = connect.get_future();
  std::thread(std::move(connect)).detach();
  while (connected.wait_for(std::chrono::milliseconds(5)) != std::future_status::ready) {
    if (stop.stop_requested()) throw GroupBroken("a rank was lost while they were connecting");
  }
  try {
    return connected.get();
  } catch (const UsageError&) {
    throw;
  } catch (const std::exception& error) {
    throw GroupBroken("{}", first_line(error));
  }
}

}  // namespace tarmill
