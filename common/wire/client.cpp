#include "common/wire/client.h"

#include <algorithm>
#include <array>
#include <deque>
#include <utility>

#include "common/base/clock.h"
#include "common/base/log.h"
#include "common/base/text.h"
#include "common/wire/sockets.h"

namespace tarmill {
namespace {

class LoaderClient final : public BatchSource {
 public:
  LoaderClient(std::string endpoint, ClientOptions options)
      : endpoint_(std::move(endpoint)), options_(options) {
    connect();
  }

  std::optional<DatasetInfo> describe(Split split, const std::stop_token& stop) override {
    want({}, {.per_step = 0});
    ask(wire::Describe{.split = split});
    return await<wire::Description>(stop).dataset;
  }

  void want(const Job& job, Plan plan) override {
    // Hanging up spares the loader the old plan's requests, and us their replies.
    if (!std::exchange(open_, {}).empty()) connect();
    job_ = encode_job(job);
    plan_ = plan;
    asked_ = 0;
    use_credits();
  }

  Batch next(const std::stop_token& stop) override {
    auto batch = await<Batch>(stop);
    use_credits();
    return batch;
  }

 private:
  struct Exchange {
    wire::Request request;
    std::optional<wire::Reply> reply;
  };

  void connect() {
    socket_ = zmq::socket_t(context_, zmq::socket_type::dealer);
    socket_.set(zmq::sockopt::linger, 0);
    socket_.set(zmq::sockopt::reconnect_ivl, 10);
    socket_.set(zmq::sockopt::reconnect_ivl_max, 250);
    socket_.set(zmq::sockopt::ipv6, endpoint_.find('[') != std::string::npos);
    try {
      socket_.connect(endpoint_);
    } catch (const zmq::error_t& error) {
      throw UsageError("{}: cannot connect: {}. Write an endpoint such as tcp://HOST:5555.",
                       endpoint_, error.what());
    }
  }

  void use_credits() {
    while (std::ssize(open_) < options_.credits && plan_.at(asked_).count > 0) {
      ask(wire::Fetch{.wanted = plan_.at(asked_++), .job = job_});
    }
  }

  void ask(decltype(wire::Request::body) body) {
    open_.push_back({.request = {.id = ++last_id_, .body = std::move(body)}});
    send(open_.back().request);
  }

  void send(const wire::Request& request) {
    wire::send(socket_, std::array{wire::Frame::holding(DType::u8, encode_request(request))});
  }

  // Returns whether there was a message.
  bool receive() {
    const auto frames = wire::receive(socket_);
    if (frames.empty()) return false;
    const auto exchange = std::ranges::find(open_, wire::id_of(frames.front().bytes),
                                            [](const Exchange& open) { return open.request.id; });
    try {
      if (exchange != open_.end()) exchange->reply = wire::decode_reply(frames);
    } catch (const DataError& error) {
      throw DataError("{}: cannot use the loader's reply: {}.", endpoint_, error.what());
    }
    return true;
  }

  void wait_for_oldest(const std::stop_token& stop) {
    constexpr double kLongestTimeout = 600;
    double timeout = options_.timeout_seconds;
    Stopwatch silence;
    while (!open_.at(0).reply) {
      if (receive()) {
        silence.restart();
        continue;
      }
      if (stop.stop_requested()) throw Cancelled();
      if (silence.seconds() > timeout) {
        log::warning("the loader at {} has not answered for {}. Asking again.", endpoint_,
                     format_duration(timeout));
        connect();
        for (const Exchange& exchange : open_) {
          if (!exchange.reply) send(exchange.request);
        }
        timeout = std::max(timeout, std::min(2 * timeout, kLongestTimeout));
        silence.restart();
      }
      std::array items{zmq::pollitem_t{.socket = socket_.handle(), .events = ZMQ_POLLIN}};
      wire::poll(items, 20);
    }
  }

  template <class Answer>
  Answer await(const std::stop_token& stop) {
    wait_for_oldest(stop);
    auto body = std::move(open_.front().reply).value_or(wire::Reply{}).body;
    open_.pop_front();
    if (const auto* refusal = std::get_if<wire::Refusal>(&body)) {
      throw Error(refusal->status, refusal->message);
    }
    auto* answer = std::get_if<Answer>(&body);
    if (answer == nullptr) throw DataError("{}: the loader answered another question.", endpoint_);
    return std::move(*answer);
  }

  const std::string endpoint_;
  const ClientOptions options_;
  zmq::context_t context_;
  zmq::socket_t socket_;

  std::string job_;
  Plan plan_{.per_step = 0};
  std::int64_t asked_ = 0;     // How many of the plan's micro-batches.
  std::deque<Exchange> open_;  // Oldest first.
  std::uint64_t last_id_ = 0;
};

}  // namespace

std::unique_ptr<BatchSource> connect_to_loader(const std::string& endpoint, ClientOptions options) {
  return std::make_unique<LoaderClient>(endpoint, options);
}

}  // namespace tarmill
