#include "common/client/local_loader.h"

#include <array>
#include <utility>

#include "common/batch/data_config.h"
#include "common/protocol/sockets.h"
#include "common/recipe/yaml.h"

namespace tarmill::client {
namespace {

Command serve_command(const recipe::Value& recipe, const std::string& endpoint,
                      std::vector<std::string> arguments, const Path& programs) {
  recipe::Value data_only;
  data_only.put("data", *recipe.find("data"));
  if (const recipe::Value* classes = recipe.find("model.classes"))
    data_only.put("model.classes", *classes);
  if (batch::replays_views(recipe)) {
    for (const char* key : {"objective.name", "objective.sets"}) {
      if (const recipe::Value* value = recipe.find(key)) data_only.put(key, *value);
    }
  }
  arguments.insert(arguments.begin(), {"serve", "/dev/stdin", "--bind", endpoint, "--quiet"});
  return {.program = programs / "tarmill-loader",
          .arguments = std::move(arguments),
          .input = recipe::to_yaml(data_only),
          .stop_signals = Command::StopSignals::ignored};
}

}  // namespace

LocalLoader::LocalLoader(const recipe::Value& recipe, std::vector<std::string> arguments,
                         const Path& programs)
    : endpoint_(protocol::private_endpoint()),
      command_(serve_command(recipe, endpoint_, std::move(arguments), programs)),
      process_(std::make_unique<ChildProcess>(command_)) {}

std::optional<ExitStatus> LocalLoader::wait_until_ready(const std::stop_token& stop) {
  zmq::context_t context;
  zmq::socket_t probe(context, zmq::socket_type::dealer);
  probe.set(zmq::sockopt::linger, 0);
  probe.set(zmq::sockopt::reconnect_ivl, 5);
  probe.set(zmq::sockopt::immediate, true);  // Writable only once it is connected.
  probe.connect(endpoint_);
  std::array items{zmq::pollitem_t{.socket = probe.handle(), .events = ZMQ_POLLOUT}};
  while (items[0].revents == 0 && !poll_exit()) {
    if (stop.stop_requested()) throw Cancelled();
    protocol::poll(items, 20);
  }
  const auto ended = poll_exit();
  if (!ended) return std::nullopt;
  if (ended->signal != 0) {
    throw IoError("the loader was killed as it started. Check the machine's memory.");
  }
  return ended->status == static_cast<int>(ExitStatus::usage) ? ExitStatus::usage
                                                              : ExitStatus::failed;
}

std::optional<protocol::Pong> LocalLoader::ping(double seconds) const {
  zmq::context_t context;
  zmq::socket_t socket(context, zmq::socket_type::dealer);
  socket.set(zmq::sockopt::linger, 0);
  socket.connect(endpoint_);
  protocol::send(
      socket, std::array{protocol::frame_of(protocol::encode_request({.body = protocol::Ping{}}))});
  std::array items{zmq::pollitem_t{.socket = socket.handle(), .events = ZMQ_POLLIN}};
  protocol::poll(items, static_cast<int>(seconds * 1000));
  const auto frames = protocol::receive(socket);
  if (frames.empty()) return std::nullopt;
  return std::get<protocol::Pong>(protocol::decode_reply(frames).body);
}

}  // namespace tarmill::client
