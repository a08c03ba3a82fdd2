#include "common/client/loader_link.h"

#include <algorithm>
#include <array>
#include <utility>

#include "common/base/random.h"

namespace tarmill::client {
namespace {

constexpr double kPingSeconds = 0.1;
// A false alarm costs little: requests move to another loader, and back when this one answers.
constexpr double kDownAfterSeconds = 0.5;
constexpr double kGoneAfterSeconds = 30;
constexpr int kHandshakesBeforeGivingUp = 4;

void send_request(zmq::socket_t& socket, const protocol::Request& request) {
  protocol::send(
      socket, std::array{protocol::Frame::holding(DType::u8, protocol::encode_request(request))});
}

}  // namespace

LoaderLink::LoaderLink(zmq::context_t& context, std::string endpoint, const ClientOptions& options)
    : context_(context), endpoint_(std::move(endpoint)), options_(options) {
  reconnect();
  open_ping_socket();
}

void LoaderLink::send(const protocol::Request& request, std::size_t sample_bytes) {
  protocol::Request sent = request;
  auto* const fetch = std::get_if<protocol::Fetch>(&sent.body);
  if (fetch != nullptr && options_.shares_memory &&
      pong_.shm_domain == protocol::own_shm_domain()) {
    fetch->shm = shm_pool_.acquire(sent.id, fetch->micro_batch.count, sample_bytes);
  }
  send_request(data_[requests_sent_++ % data_.size()], sent);
}

std::optional<protocol::Reply> LoaderLink::receive() {
  for (zmq::socket_t& socket : data_) {
    const auto frames = protocol::receive(socket);
    if (frames.empty()) continue;
    // Connections are made one by one, since ZeroMQ gives all those of a burst to one I/O thread.
    if (std::ssize(data_) < options_.connections()) add_connection();
    return shm_pool_.decode(frames);
  }
  return std::nullopt;
}

void LoaderLink::reconnect() {
  data_.clear();
  client_id_ = unique_number();
  add_connection();
  shm_pool_.abandon_all();
}

bool LoaderLink::poll() {
  const std::uint64_t instance = pong_.instance;
  for (auto frames = protocol::receive(pings_); !frames.empty();
       frames = protocol::receive(pings_)) {
    const protocol::Reply reply = protocol::decode_reply(frames);
    if (const auto* error_reply = std::get_if<protocol::ErrorReply>(&reply.body))
      throw DataError("{}", error_reply->message);
    if (const auto* pong = std::get_if<protocol::Pong>(&reply.body)) pong_ = *pong;
    unanswered_.reset();
    failed_handshakes_ = 0;
  }
  if (since_ping_.seconds() >= kPingSeconds) {
    count_failed_handshakes();
    // ZeroMQ does not notice a connection that died in silence, nor retry one that was turned down.
    const bool overdue =
        unanswered_ && std::min(unanswered_->seconds(), since_opened_.seconds()) >
                           (failed_handshakes_ > 0 ? kDownAfterSeconds : options_.timeout_seconds);
    if (overdue) {
      open_ping_socket();
    } else {
      send_request(pings_, {.body = protocol::Ping{}});
      since_ping_.restart();
      if (!unanswered_) unanswered_.emplace();
    }
  }
  return instance != 0 && instance != pong_.instance;
}

void LoaderLink::add_poll_items(std::vector<zmq::pollitem_t>& items) {
  items.push_back({.socket = pings_.handle(), .events = ZMQ_POLLIN});
  for (zmq::socket_t& socket : data_)
    items.push_back({.socket = socket.handle(), .events = ZMQ_POLLIN});
}

bool LoaderLink::is_up() const {
  return pong_.instance != 0 && (!unanswered_ || unanswered_->seconds() < kDownAfterSeconds);
}

bool LoaderLink::is_gone() const {
  return unanswered_ && unanswered_->seconds() > kGoneAfterSeconds;
}

// A loader that has answered before is not rejecting us: more likely it is going down, or is behind
// a proxy that outlives it.
bool LoaderLink::rejects_us() const {
  return pong_.instance == 0 && failed_handshakes_ >= kHandshakesBeforeGivingUp;
}

void LoaderLink::back_off() {
  constexpr double kShortest = 2;
  constexpr double kLongest = 64;
  const bool has_recovered = since_back_off_.seconds() > 2 * kLongest;
  back_off_seconds_ =
      has_recovered ? kShortest : std::clamp(2 * back_off_seconds_, kShortest, kLongest);
  since_back_off_.restart();
}

zmq::socket_t LoaderLink::new_socket() const {
  zmq::socket_t socket(context_, zmq::socket_type::dealer);
  socket.set(zmq::sockopt::linger, 0);
  socket.set(zmq::sockopt::reconnect_ivl, 20);
  socket.set(zmq::sockopt::reconnect_ivl_max, 250);
  socket.set(zmq::sockopt::ipv6, endpoint_.find('[') != std::string::npos);
  if (const auto& keys = options_.keys) {
    socket.set(zmq::sockopt::curve_serverkey, keys->server);
    socket.set(zmq::sockopt::curve_publickey, keys->own);
    socket.set(zmq::sockopt::curve_secretkey, keys->secret);
  }
  return socket;
}

void LoaderLink::add_connection() {
  zmq::socket_t socket = new_socket();
  if (options_.connections() > 1) {
    socket.set(zmq::sockopt::routing_id, protocol::routing_id(client_id_, data_.size()));
    socket.set(zmq::sockopt::affinity, std::uint64_t{1} << data_.size());
  }
  connect(socket);
  data_.push_back(std::move(socket));
}

void LoaderLink::connect(zmq::socket_t& socket) const {
  try {
    socket.connect(endpoint_);
  } catch (const zmq::error_t& error) {
    throw UsageError("{}: cannot connect: {}. Write an endpoint such as tcp://HOST:5555.",
                     endpoint_, error.what());
  }
}

LoaderLink::~LoaderLink() { stop_monitoring(); }

// Must run before `monitor_` closes: an event that nobody receives would block ZeroMQ's I/O thread.
void LoaderLink::stop_monitoring() {
  if (pings_) zmq_socket_monitor(pings_.handle(), nullptr, 0);
}

void LoaderLink::open_ping_socket() {
  stop_monitoring();
  pings_ = new_socket();
  const std::string monitor_endpoint = fmt::format("inproc://monitor-{}", unique_number());
  zmq_socket_monitor(pings_.handle(), monitor_endpoint.c_str(),
                     ZMQ_EVENT_HANDSHAKE_FAILED_AUTH | ZMQ_EVENT_HANDSHAKE_FAILED_PROTOCOL |
                         ZMQ_EVENT_HANDSHAKE_FAILED_NO_DETAIL);
  // The monitor's queue is unbounded, since ZeroMQ's I/O thread would block on a full one.
  monitor_ = zmq::socket_t(context_, zmq::socket_type::pair);
  monitor_.set(zmq::sockopt::linger, 0);
  monitor_.set(zmq::sockopt::rcvhwm, 0);
  monitor_.connect(monitor_endpoint);
  connect(pings_);
  send_request(pings_, {.body = protocol::Ping{}});
  since_opened_.restart();
  since_ping_.restart();
  if (!unanswered_) unanswered_.emplace();
}

void LoaderLink::count_failed_handshakes() {
  while (!protocol::receive(monitor_).empty()) ++failed_handshakes_;
}

}  // namespace tarmill::client
