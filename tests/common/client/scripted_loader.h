#pragma once

#include <algorithm>
#include <mutex>
#include <numeric>
#include <optional>
#include <string>
#include <thread>
#include <utility>
#include <vector>

#include "common/base/clock.h"
#include "common/base/random.h"
#include "common/batch/job.h"
#include "common/protocol/sockets.h"

namespace tarmill::client {

/// A loader that speaks the real protocol, and misbehaves when told to. Its batches are made up:
/// each label is the job's seed plus the sample's position.
class ScriptedLoader {
 public:
  static constexpr std::uint64_t kFingerprint = 0xA;

  explicit ScriptedLoader(std::string endpoint) : endpoint_(std::move(endpoint)) { restart(); }

  [[nodiscard]] const std::string& endpoint() const { return endpoint_; }

  /// Closes the socket, as a killed process would.
  void die() {
    const std::scoped_lock lock(mutex_);
    listener_.reset();
  }

  /// Comes back at the same endpoint as a new instance, with no requests and no faults.
  void restart(std::uint64_t fingerprint = kFingerprint) {
    const std::scoped_lock lock(mutex_);
    state_ = {.instance = unique_number(), .fingerprint = fingerprint};
    listener_.emplace(endpoint_);
  }

  /// Keeps its connections open but reads nothing, not even pings, until `thaw`.
  void freeze() { set(state_.is_frozen, true); }
  void thaw() { set(state_.is_frozen, false); }

  /// Sends an error reply to every fetch that starts at `position` or later.
  void fail_from(std::int64_t position) { set(state_.fails_from, position); }

  /// Answers pings, but keeps fetches open until one of the `…_held` functions ends the hold.
  void hold_fetches() { set(state_.is_holding, true); }

  void drop_held() {
    end_hold([](std::vector<OpenFetch>& held) { held.clear(); });
  }

  void answer_held() {
    end_hold([](std::vector<OpenFetch>& /*held*/) {});
  }

  void answer_held_in_reverse() {
    end_hold([](std::vector<OpenFetch>& held) { std::ranges::reverse(held); });
  }

  void answer_held_twice() {
    end_hold([](std::vector<OpenFetch>& held) {
      for (const OpenFetch& open : std::vector(held)) held.push_back(open);
    });
  }

  void fail_held() {
    end_hold([](std::vector<OpenFetch>& held) {
      for (OpenFetch& open : held) open.fails = true;
    });
  }

  /// Delivers even the replies whose connection has closed, which ZeroMQ would otherwise drop.
  void answer_held_on_newest_connection() {
    end_hold([](std::vector<OpenFetch>& held) {
      for (OpenFetch& open : held) open.connection = held.back().connection;
    });
  }

  [[nodiscard]] std::size_t held() const {
    const std::scoped_lock lock(mutex_);
    return state_.held.size();
  }

  /// How many fetches and pings this instance has read.
  [[nodiscard]] int fetches() const { return get(state_.fetches); }
  [[nodiscard]] int pings() const { return get(state_.pings); }

 private:
  struct Listener {
    explicit Listener(const std::string& endpoint) {
      socket.set(zmq::sockopt::linger, 0);
      socket.bind(endpoint);
    }

    zmq::context_t context;  // Destroying the context waits until the endpoint is free again.
    zmq::socket_t socket{context, zmq::socket_type::router};
  };

  struct OpenFetch {
    protocol::Frame connection;
    std::uint64_t id = 0;
    protocol::Fetch fetch;
    bool fails = false;
  };

  struct State {
    std::uint64_t instance = 0;
    std::uint64_t fingerprint = 0;
    bool is_frozen = false;
    bool is_holding = false;
    std::int64_t fails_from = recipe::kMaxPosition;
    std::vector<OpenFetch> held;
    int fetches = 0;
    int pings = 0;
  };

  template <class T>
  void set(T& field, T value) {
    const std::scoped_lock lock(mutex_);
    field = value;
  }

  [[nodiscard]] int get(const int& field) const {
    const std::scoped_lock lock(mutex_);
    return field;
  }

  // Answers the held fetches, after `edit` has changed the list of them.
  template <class Edit>
  void end_hold(const Edit& edit) {
    const std::scoped_lock lock(mutex_);
    state_.is_holding = false;
    edit(state_.held);
    for (const OpenFetch& open : std::exchange(state_.held, {})) answer(open);
  }

  void serve(const std::stop_token& stop) {
    while (sleep_for(0.001, stop)) {
      const std::scoped_lock lock(mutex_);
      while (listener_ && !state_.is_frozen) {
        const auto frames = protocol::receive(listener_->socket);
        if (frames.empty()) break;
        handle(frames.at(0), protocol::decode_request(frames.at(1).bytes));
      }
    }
  }

  void handle(const protocol::Frame& connection, const protocol::Request& request) {
    if (const auto* fetch = std::get_if<protocol::Fetch>(&request.body)) {
      ++state_.fetches;
      const OpenFetch open{.connection = connection,
                           .id = request.id,
                           .fetch = *fetch,
                           .fails = fetch->micro_batch.first >= state_.fails_from};
      if (state_.is_holding) {
        state_.held.push_back(open);
      } else {
        answer(open);
      }
    } else if (std::holds_alternative<protocol::Ping>(request.body)) {
      ++state_.pings;
      const protocol::Pong pong{.instance = state_.instance,
                                .fingerprints = {.train = state_.fingerprint}};
      send(connection, {.id = request.id, .body = pong});
    } else {
      const shards::DatasetInfo dataset{.fingerprint = state_.fingerprint, .samples = 1000};
      send(connection, {.id = request.id, .body = protocol::Description{.dataset = dataset}});
    }
  }

  void answer(const OpenFetch& open) {
    const batch::Job job = batch::decode_job(open.fetch.job);
    protocol::Reply reply{.id = open.id};
    if (job.fingerprint != state_.fingerprint) {
      reply.body = protocol::ErrorReply{.status = ExitStatus::usage, .message = "another dataset"};
    } else if (open.fails) {
      reply.body = protocol::ErrorReply{.status = ExitStatus::failed, .message = "the disk failed"};
    } else {
      reply.body = make_batch(job, open.fetch.micro_batch);
    }
    send(open.connection, reply);
  }

  static batch::Batch make_batch(const batch::Job& job, const batch::BatchRequest& request) {
    std::vector<std::int64_t> labels(static_cast<std::size_t>(request.count));
    std::iota(labels.begin(), labels.end(), static_cast<std::int64_t>(job.seed) + request.first);
    batch::Batch batch{.first = request.first};
    batch.fields.emplace(batch::Batch::kImages, Array::holding(DType::u8, Bytes(labels.size())));
    batch.fields.emplace(batch::Batch::kWeights,
                         Array::holding(DType::f32, std::vector<float>(labels.size(), 1)));
    batch.fields.emplace(batch::Batch::kLabels, Array::holding(DType::i64, std::move(labels)));
    return batch;
  }

  void send(const protocol::Frame& connection, const protocol::Reply& reply) {
    auto frames = protocol::encode_reply(reply);
    frames.insert(frames.begin(), connection);
    if (listener_) protocol::send(listener_->socket, frames);
  }

  const std::string endpoint_;

  mutable std::mutex mutex_;  // Also lets the test's thread use the socket.
  std::optional<Listener> listener_;
  State state_;

  std::jthread thread_{[this](const std::stop_token& stop) { serve(stop); }};
};

}  // namespace tarmill::client
