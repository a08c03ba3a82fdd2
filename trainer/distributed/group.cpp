#include "trainer/distributed/group.h"

#include <utility>

#include "common/base/log.h"
#include "common/base/random.h"
#include "common/base/text.h"

namespace tarmill::trainer::distributed {
namespace {

// Ranks of different versions refuse each other. Raise the revision with any change to what they
// all-reduce, so that builds between two releases refuse each other too.
constexpr const char* kVersionAmongRanks = TARMILL_VERSION " (revision 3)";
constexpr double kLastHeartbeatSeconds = 1;
// Nodes of one job start minutes apart, and the store's may be the last.
constexpr double kLongestWaitForNewStore = 1800;

std::string listening_host(const GroupOptions& options, const std::stop_token& stop) {
  if (!options.listen.empty()) return address_of(options.listen);
  for (int attempt = 0;; ++attempt) {
    if (auto address = address_towards(options.store)) return *std::move(address);
    if (attempt == 0 && options.logs_waits) {
      log::info("waiting for a route to {}, whose name may be misspelt", options.store.host);
    }
    if (!sleep_for(1, stop)) throw Cancelled();
  }
}

std::optional<Generation> try_to_join(Membership& membership) {
  if (const auto status = membership.ended_with()) throw RunEnded(static_cast<ExitStatus>(*status));
  if (const auto version = membership.other_version()) {
    throw UsageError("the group runs tarmill {}, and this is {}. Use one version everywhere.",
                     *version, membership.self().version);
  }
  return membership.join_generation();
}

/// Logs why a rank is waiting: not at all in a short wait, and once a minute in a long one.
class WaitNotice {
 public:
  void log_if_due(const std::string& why) {
    if (std::exchange(why_, why) != why) {
      since_.restart();
      due_ = 2;
    }
    if (since_.seconds() < due_) return;
    log::info("{}", why);
    due_ = since_.seconds() + 60;
  }

 private:
  std::string why_;
  Stopwatch since_;
  double due_ = 0;
};

}  // namespace

Group::Group(GroupOptions options, Timeouts timeouts, std::function<void()> on_stuck,
             std::stop_token stop, Connect connect)
    : options_(std::move(options)),
      timeouts_(timeouts),
      stop_(std::move(stop)),
      id_(unique_number()),
      host_(listening_host(options_, stop_)),
      store_(connect_to_store(options_.store, timeouts.timeout)),
      connect_(std::move(connect)),
      on_stop_(stop_,
               [this] {
                 const std::scoped_lock lock(mutex_);
                 interrupt_.request_stop();
               }),
      heartbeat_(store_, host_,
                 {.id = id_,
                  .version = kVersionAmongRanks,
                  .order = options_.order,
                  .declared = options_.declared,
                  .fewest = options_.fewest},
                 timeouts, options_.store_returns,
                 {.abort = std::bind_front(&Group::abort, this), .stuck = std::move(on_stuck)}) {}

const RankInfo& Group::reform(const std::function<bool()>& sees_folder) {
  while (true) {
    // Disconnect first, since that is how peers that are not waiting for the dead rank learn
    // of the failure.
    disconnect();
    const Generation generation = await_generation(sees_folder);
    try {
      connect(generation);
      return rank_info_;
    } catch (const GroupBroken& error) {
      note_failure(error.what());
    } catch (const Cancelled&) {
      if (stop_.stop_requested()) throw;
      note_failure(heartbeat_.with([](Membership& membership) { return membership.why_broken(); }));
    }
  }
}

Generation Group::await_generation(const std::function<bool()>& sees_folder) {
  Stopwatch since_folder_check;
  const auto check_folder = [&] {
    heartbeat_.with(
        [sees = sees_folder()](Membership& membership) { membership.set_sees_folder(sees); });
    since_folder_check.restart();
  };
  check_folder();
  heartbeat_.with([](Membership& membership) { membership.leave_generation(); });
  heartbeat_.send_now();

  const double store_timeout =
      rank_info_.generation.number > 0 ? timeouts_.timeout : kLongestWaitForNewStore;
  WaitNotice notice;
  for (const Stopwatch waited;; heartbeat_.await_answer(0.05)) {
    if (stop_.stop_requested()) throw Cancelled();
    if (auto generation = heartbeat_.with(try_to_join)) return *std::move(generation);

    const double silence = std::min(heartbeat_.store_silence(), waited.seconds());
    if (!options_.store_returns && silence > store_timeout) {
      throw StoreLost(
          "the store at {} is gone, with the process that held it. Run the same command again; "
          "with tarmill coordinator, ranks would wait instead.",
          options_.store.text());
    }
    if (options_.logs_waits) notice.log_if_due(why_waiting(silence));
    if (since_folder_check.seconds() > 1) check_folder();
  }
}

std::string Group::why_waiting(double store_silence) {
  if (store_silence < 1)
    return heartbeat_.with([](Membership& membership) { return membership.why_waiting(); });
  return fmt::format("waiting for the {} at {}", options_.store_returns ? "coordinator" : "store",
                     options_.store.text());
}

void Group::connect(const Generation& generation) {
  {
    const std::scoped_lock lock(mutex_);
    const auto rank = std::ranges::find(generation.members, id_) - generation.members.begin();
    rank_info_ = {.generation = generation, .rank = static_cast<int>(rank)};
    interrupt_ = {};
    if (stop_.stop_requested()) interrupt_.request_stop();
  }
  heartbeat_.send_now();
  auto communicator = connect_({.store = store_,
                                .prefix = fmt::format("tarmill/{}/", format_hash(generation.token)),
                                .rank = rank_info_.rank,
                                .world_size = rank_info_.world_size(),
                                .comms = options_.comms,
                                .host = host_,
                                .device = options_.device,
                                .timeout_seconds = timeouts_.timeout,
                                .on_activity = std::bind_front(&Group::set_activity, this)},
                               interrupted());
  {
    const std::scoped_lock lock(mutex_);
    communicator_ = std::move(communicator);
  }
  set_activity(Activity::working);
}

// Tearing down may block on a hung device, and that is this rank's own delay.
void Group::disconnect() {
  if (communicator_) set_activity(Activity::working);
  std::unique_lock lock(mutex_);
  const auto old = std::move(communicator_);
  lock.unlock();
}

void Group::abort(std::uint64_t token, const std::string& cause) {
  const std::scoped_lock lock(mutex_);
  if (token != rank_info_.generation.token) return;
  interrupt_.request_stop();
  if (communicator_) communicator_->abort(cause);
}

void Group::await_peers(const std::function<void()>& collective) {
  const ScopedActivity activity(*this, Activity::peers);
  try {
    collective();
  } catch (const GroupBroken& error) {
    note_failure(error.what());
    throw;
  }
}

void Group::note_failure(const std::string& cause) {
  last_failure_ = cause;
  const auto verdict = heartbeat_.with([&](Membership& membership) {
    return failures_.note(cause, rank_info_.generation, membership);
  });
  if (verdict.is_new) log::warning("generation {} broke: {}", rank_info_.generation.number, cause);
  if (!verdict.is_hopeless) return;
  // If no rank has a training state yet, the others would wait for this one for ever.
  if (heartbeat_.with([](Membership& membership) { return membership.furthest_samples() < 0; })) {
    end_run(ExitStatus::failed);
  }
  throw IoError(
      "giving up: the same {} failed {} times with no progress in between. Mend the cause, and "
      "run the same command again. The cause: {}",
      count_of(rank_info_.world_size(), "rank"), verdict.repeats, cause);
}

WaitStatus Group::wait_status() {
  return heartbeat_.with([](Membership& membership) {
    return WaitStatus{.samples = membership.self().samples, .reason = membership.why_blocked()};
  });
}

void Group::formed() {
  last_failure_.clear();
  heartbeat_.with([](Membership& membership) { membership.formed(); });
}

void Group::join() {
  await_peers([&] { communicator_->join(); });
}

void Group::wait() {
  await_peers([&] { communicator_->wait(); });
}

void Group::all_reduce(std::span<std::int64_t> values) {
  await_peers([&] { communicator_->all_reduce(values); });
}

void Group::broadcast(std::span<std::uint8_t> bytes, int root) {
  if (!bytes.empty()) await_peers([&] { communicator_->broadcast(bytes, root); });
}

std::size_t Group::broadcast_size(std::size_t size, int root) {
  std::int64_t sent = rank_info_.rank == root ? static_cast<std::int64_t>(size) : 0;
  all_reduce({&sent, 1});
  return static_cast<std::size_t>(sent);
}

std::string Group::broadcast(std::string text, int root) {
  text.resize(broadcast_size(text.size(), root));
  broadcast({reinterpret_cast<std::uint8_t*>(text.data()), text.size()}, root);
  return text;
}

// Each rank fills its own part of a buffer of zeros, and the buffer is then all-reduced.
std::vector<std::string> Group::gather(const std::string& text) {
  const auto rank = static_cast<std::size_t>(rank_info_.rank);
  std::vector<std::int64_t> sizes(static_cast<std::size_t>(rank_info_.world_size()));
  sizes[rank] = std::ssize(text);
  all_reduce(sizes);
  std::vector<std::size_t> starts{0};
  for (const std::int64_t size : sizes)
    starts.push_back(starts.back() + static_cast<std::size_t>(size) / 8 + 1);
  std::vector<std::int64_t> words(starts.back());
  std::ranges::copy(text, reinterpret_cast<char*>(&words[starts[rank]]));
  all_reduce(words);

  std::vector<std::string> texts;
  texts.reserve(sizes.size());
  for (std::size_t i = 0; i < sizes.size(); ++i) {
    texts.emplace_back(reinterpret_cast<const char*>(&words[starts[i]]), sizes[i]);
  }
  return texts;
}

void Group::set_activity(Activity activity) {
  heartbeat_.with([&](Membership& membership) { membership.set_activity(activity); });
}

void Group::set_samples(std::int64_t samples) {
  heartbeat_.with([&](Membership& membership) { membership.set_samples(samples); });
}

bool Group::has_newcomers() {
  return heartbeat_.with([](Membership& membership) { return membership.has_newcomers(); });
}

bool Group::wait_for_outsiders() {
  const auto seen = [&] {
    return heartbeat_.with([](Membership& membership) { return membership.has_outsiders(); });
  };
  Stopwatch in_touch;
  while (!seen() && options_.store_returns && in_touch.seconds() < timeouts_.timeout) {
    if (heartbeat_.store_silence() > timeouts_.timeout / 3) in_touch.restart();
    if (!sleep_for(0.02, interrupted())) throw Cancelled();
  }
  return seen();
}

void Group::leave() {
  heartbeat_.with([](Membership& membership) { membership.leave(); });
  depart();
}

void Group::end_run(ExitStatus status) {
  heartbeat_.with([&](Membership& membership) { membership.end_run(static_cast<int>(status)); });
  depart();
}

void Group::depart() {
  heartbeat_.flush(kLastHeartbeatSeconds);
  disconnect();
  set_activity(Activity::storage);  // A last checkpoint may follow, and take as long as it needs.
}

}  // namespace tarmill::trainer::distributed
