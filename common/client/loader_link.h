#pragma once

#include <optional>
#include <string>
#include <vector>

#include "common/base/clock.h"
#include "common/client/client.h"
#include "common/client/shm_pool.h"
#include "common/protocol/sockets.h"

namespace tarmill::client {

/// A client's connection to one loader. Pings have a socket of their own: behind a few large
/// batches, a ping would take seconds to come back.
class LoaderLink {
 public:
  LoaderLink(zmq::context_t& context, std::string endpoint, const ClientOptions& options);
  LoaderLink(const LoaderLink&) = delete;
  LoaderLink& operator=(const LoaderLink&) = delete;
  ~LoaderLink();

  [[nodiscard]] const std::string& endpoint() const { return endpoint_; }

  /// `sample_bytes` is the size of the images of each sample of a fetch, or 0 if that is unknown.
  void send(const protocol::Request& request, std::size_t sample_bytes = 0);
  /// Returns the next reply without waiting; empty if none has arrived.
  [[nodiscard]] std::optional<protocol::Reply> receive();
  /// Reconnects, which drops every request and reply that is queued or on its way.
  void reconnect();

  /// Sends pings and receives pongs. Returns whether the loader turns out to have been restarted.
  [[nodiscard]] bool poll();
  void add_poll_items(std::vector<zmq::pollitem_t>& items);

  /// Whether the loader has ever answered a ping, and no ping is overdue.
  [[nodiscard]] bool is_up() const;
  /// Whether the loader has been silent for longer than a restart takes.
  [[nodiscard]] bool is_gone() const;
  /// The latest pong, which is all zeros until the loader has answered.
  [[nodiscard]] const protocol::Pong& pong() const { return pong_; }
  /// Whether the loader accepts connections but keeps failing the handshake, because our keys are
  /// wrong or missing.
  [[nodiscard]] bool rejects_us() const;

  /// Marks the loader as one to avoid for a while, longer each time, because it lagged or failed.
  void back_off();
  [[nodiscard]] bool is_backed_off() const { return since_back_off_.seconds() < back_off_seconds_; }

 private:
  [[nodiscard]] zmq::socket_t new_socket() const;
  void add_connection();
  void connect(zmq::socket_t& socket) const;
  void stop_monitoring();
  void open_ping_socket();
  void count_failed_handshakes();

  zmq::context_t& context_;
  const std::string endpoint_;
  const ClientOptions& options_;
  std::vector<zmq::socket_t> data_;  // Requests take them in turn.
  std::size_t requests_sent_ = 0;
  std::uint64_t client_id_ = 0;  // Tells the loader that those sockets are one client.
  zmq::socket_t pings_;
  zmq::socket_t monitor_;

  ShmPool shm_pool_;
  protocol::Pong pong_;
  std::optional<Stopwatch> unanswered_;  // Time since the oldest unanswered ping.
  Stopwatch since_ping_;
  Stopwatch since_opened_;
  int failed_handshakes_ = 0;
  Stopwatch since_back_off_;
  double back_off_seconds_ = 0;
};

}  // namespace tarmill::client
