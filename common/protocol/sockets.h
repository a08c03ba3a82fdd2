#pragma once

#include <span>
#include <string>
#include <vector>
#include <zmq.hpp>

#include "common/protocol/messages.h"

/// The ZeroMQ helpers that clients and loaders share.
namespace tarmill::protocol {

/// An endpoint on this machine that no other process has, and that leaves no file behind.
[[nodiscard]] std::string private_endpoint();

/// Turns what a user typed into a ZeroMQ endpoint. A bare `HOST:PORT` means TCP.
[[nodiscard]] std::string endpoint_from(const std::string& given);

/// Returns `endpoint` with a host name replaced by its address: ZeroMQ cannot bind to a name.
[[nodiscard]] std::string bindable(const std::string& endpoint);

/// Whether only this machine can reach the bindable `endpoint`.
[[nodiscard]] bool is_local(const std::string& endpoint);

/// The routing id of one of several sockets that are one client.
[[nodiscard]] std::string routing_id(std::uint64_t client, std::size_t socket);
/// What the routing ids of a client's sockets have in common. An id of ZeroMQ's own stays whole.
[[nodiscard]] std::string client_of(const std::string& routing_id);

[[nodiscard]] inline Frame frame_of(ByteView bytes) {
  return Frame::holding(DType::u8, Bytes(bytes.begin(), bytes.end()));
}

/// Sends a message without copying it or waiting. A message that cannot be queued is dropped, which
/// the protocol treats like any other loss.
void send(zmq::socket_t& socket, std::span<const Frame> frames);

/// Returns the next message without waiting; empty if none has arrived.
[[nodiscard]] std::vector<Frame> receive(zmq::socket_t& socket);

/// Waits until one of `items` is ready, a signal arrives, or the time is up.
void poll(std::span<zmq::pollitem_t> items, int milliseconds);

}  // namespace tarmill::protocol
