#include "common/protocol/sockets.h"

#include <arpa/inet.h>
#include <net/if.h>

#include <cerrno>
#include <memory>

#include "common/base/random.h"
#include "common/base/socket_address.h"
#include "common/base/text.h"

namespace tarmill::protocol {
namespace {

// Returns whether the call succeeded. A signal can interrupt even a call that does not wait.
template <class Call>
bool without_waiting(const Call& call) {
  while (call() < 0) {
    if (zmq_errno() == EAGAIN) return false;
    if (zmq_errno() != EINTR) throw zmq::error_t();
  }
  return true;
}

zmq::message_t zero_copy_message(const Frame& frame) {
  using Owner = std::shared_ptr<void>;
  const auto release = [](void* /*data*/, void* owner) { delete static_cast<Owner*>(owner); };
  return {frame.bytes.data(), frame.bytes.size(), release, new Owner(frame.owner)};
}

constexpr std::string_view kTcp = "tcp://";

// The host of a TCP endpoint; empty for any other transport.
std::string tcp_host(const std::string& endpoint) {
  if (!endpoint.starts_with(kTcp)) return "";
  return endpoint.substr(kTcp.size(), endpoint.rfind(':') - kTcp.size());
}

}  // namespace

std::string endpoint_from(const std::string& given) {
  return given.find("://") == std::string::npos ? std::string(kTcp) + given : given;
}

std::string bindable(const std::string& endpoint) {
  const std::string host = tcp_host(endpoint);
  if (host.empty() || host == "*" || host.starts_with('[') || if_nametoindex(host.c_str()) != 0) {
    return endpoint;
  }
  const auto addresses = SocketAddress::resolve(host, 0);
  if (addresses.empty() || addresses.front().family() != AF_INET) return endpoint;
  return fmt::format("{}{}{}", kTcp, addresses.front().host(),
                     endpoint.substr(kTcp.size() + host.size()));
}

std::string private_endpoint() { return "ipc://@tarmill-" + format_hash(unique_number()); }

bool is_local(const std::string& endpoint) {
  if (endpoint.starts_with("ipc://")) return true;
  const std::string host = tcp_host(endpoint);
  in_addr address{};
  return host == "lo" || host == "[::1]" ||
         (inet_pton(AF_INET, host.c_str(), &address) == 1 && ntohl(address.s_addr) >> 24U == 127);
}

std::string routing_id(std::uint64_t client, std::size_t socket) {
  return fmt::format("{}/{}", format_hash(client), socket);
}

std::string client_of(const std::string& routing_id) {
  return routing_id.starts_with('\0') ? routing_id : routing_id.substr(0, routing_id.find('/'));
}

void send(zmq::socket_t& socket, std::span<const Frame> frames) {
  for (const Frame& frame : frames) {
    zmq::message_t part = zero_copy_message(frame);
    const int flags = ZMQ_DONTWAIT | (&frame == &frames.back() ? 0 : ZMQ_SNDMORE);
    if (!without_waiting([&] { return zmq_msg_send(part.handle(), socket.handle(), flags); }))
      return;
  }
}

std::vector<Frame> receive(zmq::socket_t& socket) {
  std::vector<Frame> frames;
  for (bool more = true; more;) {
    auto part = std::make_shared<zmq::message_t>();
    if (!without_waiting(
            [&] { return zmq_msg_recv(part->handle(), socket.handle(), ZMQ_DONTWAIT); })) {
      break;
    }
    more = part->more();
    frames.push_back({.bytes = {part->data<std::uint8_t>(), part->size()}, .owner = part});
  }
  return frames;
}

void poll(std::span<zmq::pollitem_t> items, int milliseconds) {
  if (zmq_poll(items.data(), static_cast<int>(items.size()), milliseconds) < 0 &&
      zmq_errno() != EINTR) {
    throw zmq::error_t();
  }
}

}  // namespace tarmill::protocol
