#include "loader/server/server.h"

#include <mutex>
#include <utility>

#include "common/base/clock.h"
#include "common/base/random.h"
#include "common/protocol/sockets.h"
#include "common/recipe/json_value.h"
#include "loader/outputs/decode_counts.h"
#include "loader/pipeline/batch_builder.h"
#include "loader/server/admission.h"
#include "loader/server/mailbox.h"
#include "loader/server/zap_authenticator.h"

namespace tarmill::loader::server {
namespace {

// ZeroMQ copies, and encrypts, on the one I/O thread that has a connection. That takes up to half
// as long as making the batch, and an idle thread costs next to nothing.
int io_threads_for(const std::string& endpoint) { return endpoint.starts_with("tcp://") ? 16 : 4; }

struct Task {
  std::string routing_id;
  std::uint64_t id = 0;
  std::shared_ptr<const outputs::BoundJob> bound_job;
  batch::BatchRequest micro_batch;
  std::optional<protocol::ShmHandle> shm;
};

struct Incoming {
  std::string client;
  protocol::Request request;
};

struct Outgoing {
  std::string client;
  protocol::Reply reply;
};

// Memory that returns to a client's share.
struct Released {
  std::string client;
  std::size_t bytes = 0;
};

/// Part of a client's share, held from a request's start until its batch has left the machine.
class Ticket {
 public:
  Ticket(Mailbox<Released>& releases, Released held)
      : releases_(releases), held_(std::move(held)) {}
  Ticket(const Ticket&) = delete;
  Ticket& operator=(const Ticket&) = delete;
  ~Ticket() { releases_.post(std::move(held_)); }

 private:
  Mailbox<Released>& releases_;
  Released held_;
};

protocol::ErrorReply error_reply_for(const std::exception_ptr& failure) {
  try {
    std::rethrow_exception(failure);
  } catch (const Error& error) {
    return {.status = error.status(), .message = error.what()};
  } catch (const std::exception& error) {
    return {.message = fmt::format("the loader failed: {}", error.what())};
  }
}

// How far a batch's stored bytes exceed the mean. Where a few files are huge, the mean says little
// of one batch.
std::size_t stored_beyond_usual(const read::SampleStream& stream,
                                const batch::BatchRequest& micro_batch) {
  constexpr std::uint64_t kHugeFile = 1 << 20;
  const shards::Dataset& dataset = stream.dataset();
  if (dataset.most_needed_bytes() < kHugeFile) return 0;
  std::size_t stored = 0;
  for (int i = 0; i < micro_batch.count; ++i) {
    const auto sample = dataset.find(stream.sample_at(micro_batch.first + i));
    stored += sample ? dataset.needed_bytes(*sample) : dataset.mean_needed_bytes();
  }
  const std::size_t usual =
      dataset.mean_needed_bytes() * static_cast<std::size_t>(micro_batch.count);
  return stored - std::min(stored, usual);
}

protocol::Pong pong_for(const ServedDatasets& served) {
  protocol::Pong pong{.instance = unique_number(), .shm_domain = protocol::own_shm_domain()};
  for (const shards::Split split : shards::kSplits) {
    const shards::Dataset* const dataset = served.dataset(split);
    if (dataset == nullptr) continue;
    pong.signatures[split] = dataset->info().shards_signature;
    if (dataset->needs() == shards::Needs::labelled_images())
      pong.fingerprints[split] = dataset->info().fingerprint;
  }
  return pong;
}

}  // namespace

class Server::Loop {
 public:
  Loop(const std::string& endpoint, ServedDatasets served, const pipeline::PipelineOptions& options,
       const std::optional<protocol::ServerKeys>& keys)
      : datasets_(std::move(served)),
        identity_(pong_for(datasets_)),
        batch_memory_(options.batch_memory()),
        context_(io_threads_for(endpoint)),
        admission_(batch_memory_),
        pipeline_(options) {
    socket_.set(zmq::sockopt::linger, 0);
    socket_.set(zmq::sockopt::maxmsgsize, std::int64_t{protocol::kMaxRequestBytes});
    socket_.set(zmq::sockopt::rcvhwm, 64);
    socket_.set(zmq::sockopt::ipv6, endpoint.find('[') != std::string::npos);
    if (keys) authenticator_.emplace(context_, socket_, *keys);
    try {
      socket_.bind(endpoint);
    } catch (const zmq::error_t& error) {
      throw IoError("{}: cannot listen: {}. Give a free endpoint, such as tcp://127.0.0.1:5555.",
                    endpoint, error.what());
    }
  }

  [[nodiscard]] std::string endpoint() const { return socket_.get(zmq::sockopt::last_endpoint); }

  [[nodiscard]] protocol::Pong pong() const {
    protocol::Pong pong = identity_;
    pong.stage_times = read::StageTimer::so_far();
    const std::scoped_lock lock(served_mutex_);
    pong.served = served_;
    return pong;
  }

  void run(const std::stop_token& stop) {
    std::vector items{zmq::pollitem_t{.socket = socket_.handle(), .events = ZMQ_POLLIN},
                      zmq::pollitem_t{.fd = replies_.descriptor(), .events = ZMQ_POLLIN},
                      zmq::pollitem_t{.fd = releases_.descriptor(), .events = ZMQ_POLLIN}};
    if (authenticator_) items.push_back({.socket = authenticator_->handle(), .events = ZMQ_POLLIN});
    while (!stop.stop_requested()) {
      protocol::poll(items, 50);
      if (authenticator_) authenticator_->answer();
      // Only one request is taken on each pass, so that a flood cannot keep replies from going out.
      if (const auto frames = protocol::receive(socket_); frames.size() > 1) receive(frames);
      retry_postponed();
      for (const Outgoing& outgoing : replies_.take_all()) send(outgoing);
      for (const auto& [client, bytes] : releases_.take_all()) admission_.release(client, bytes);
      for (const auto& admitted : admission_.admit()) start(admitted);
      pipeline_.trim();
    }
  }

 private:
  // Runs `work`, and answers any error that it throws with an error reply.
  template <class Work>
  void replying_to_errors(const std::string& client, std::uint64_t id, const Work& work) {
    try {
      work();
    } catch (const std::exception&) {
      send({.client = client,
            .reply = {.id = id, .body = error_reply_for(std::current_exception())}});
    }
  }

  void receive(const std::vector<protocol::Frame>& frames) {
    const std::string client(text_of(frames[0].bytes));
    replying_to_errors(client, protocol::id_of(frames[1].bytes),
                       [&] { answer({.client = client, .request = decode(frames)}); });
  }

  // A request waits while the dataset of its outputs is being selected.
  void answer(const Incoming& incoming) {
    constexpr std::size_t kMaxPostponed = 4096;
    const auto& [client, request] = incoming;
    replying_to_errors(client, request.id, [&] {
      if (std::visit([&](const auto& body) { return try_answer(client, request.id, body); },
                     request.body))
        return;
      if (postponed_.size() == kMaxPostponed)
        throw IoError("over {} requests wait for the loader to index its shards.", kMaxPostponed);
      postponed_.push_back(incoming);
    });
  }

  void retry_postponed() {
    if (postponed_.empty() || since_retry_.seconds() < 0.02) return;
    for (const Incoming& incoming : std::exchange(postponed_, {})) answer(incoming);
    since_retry_.restart();
  }

  bool try_answer(const std::string& client, std::uint64_t id, const protocol::Ping& /*ping*/) {
    send({.client = client, .reply = {.id = id, .body = pong()}});
    return true;
  }

  bool try_answer(const std::string& client, std::uint64_t id,
                  const protocol::AskProfile& /*ask*/) {
    const outputs::DecodeCounts& counts = outputs::DecodeCounts::of_process();
    protocol::Profile profile{.samples = pong().served.samples,
                              .decoded_images = counts.images,
                              .progressive_images = counts.progressive,
                              .threads = thread_times()};
    std::erase_if(profile.threads, [](const auto& thread) {
      return thread.second.name == pipeline::kDecodingThreadName;
    });
    send({.client = client, .reply = {.id = id, .body = std::move(profile)}});
    return true;
  }

  bool try_answer(const std::string& client, std::uint64_t id, const protocol::Describe& describe) {
    const recipe::Value outputs = describe.outputs.empty()
                                      ? recipe::Value()
                                      : recipe::parse_json(describe.outputs, "the outputs");
    if (!datasets_.is_ready(describe.split, outputs)) return false;
    protocol::Description description{.dataset = datasets_.describe(describe.split, outputs)};
    send({.client = client, .reply = {.id = id, .body = std::move(description)}});
    return true;
  }

  static protocol::Request decode(const std::vector<protocol::Frame>& frames) {
    try {
      if (frames.size() != 2) throw DataError("it has {} frames, not one", frames.size() - 1);
      return protocol::decode_request(frames[1].bytes);
    } catch (const DataError& error) {
      throw UsageError("the loader cannot use the request: {}.", error.what());
    }
  }

  bool try_answer(const std::string& client, std::uint64_t id, const protocol::Fetch& fetch) {
    if (!datasets_.is_ready(fetch.job)) return false;
    Task task{.routing_id = client,
              .id = id,
              .bound_job = datasets_.bound_job(fetch.job),
              .micro_batch = fetch.micro_batch,
              .shm = fetch.shm};
    const read::SampleStream& stream = task.bound_job->stream();
    if (fetch.micro_batch.first + fetch.micro_batch.count > stream.end())
      throw UsageError("the request reaches past position {}, the last.", stream.end() - 1);
    const auto count = static_cast<std::size_t>(fetch.micro_batch.count);
    const std::size_t sample_bytes = task.bound_job->sample_bytes(fetch.micro_batch.first);
    pipeline::require_fit(count, sample_bytes, batch_memory_);
    const std::size_t bytes = count * sample_bytes + stored_beyond_usual(stream, fetch.micro_batch);
    if (!admission_.offer(protocol::client_of(client), bytes, std::move(task))) {
      throw UsageError("over {} requests are unanswered.", Admission<Task>::kMaxWaiting);
    }
    return true;
  }

  void start(const Admission<Task>::Admitted& admitted) {
    auto ticket = std::make_shared<Ticket>(
        releases_, Released{.client = admitted.client, .bytes = admitted.bytes});
    const auto deliver = [this, routing_id = admitted.request.routing_id, id = admitted.request.id,
                          ticket = std::move(ticket)](pipeline::Pipeline::Result result) {
      protocol::Reply reply{.id = id};
      if (auto* batch = std::get_if<batch::Batch>(&result)) {
        using Owners = std::pair<decltype(ticket), std::shared_ptr<void>>;
        for (auto& [name, field] : batch->fields)
          field.owner = std::make_shared<Owners>(ticket, field.owner);
        reply.body = std::move(*batch);
      } else {
        reply.body = error_reply_for(std::get<std::exception_ptr>(result));
      }
      replies_.post({.client = routing_id, .reply = std::move(reply)});
    };
    pipeline_.submit(admitted.request.bound_job, admitted.request.micro_batch, deliver,
                     admitted.request.shm);
  }

  void note_served(const protocol::Reply& reply) {
    const std::scoped_lock lock(served_mutex_);
    if (std::holds_alternative<protocol::ErrorReply>(reply.body)) ++served_.errors;
    if (const auto* batch = std::get_if<batch::Batch>(&reply.body)) {
      served_.samples += batch->count();
      served_.bad_samples += std::ssize(batch->bad);
    }
  }

  void send(const Outgoing& outgoing) {
    note_served(outgoing.reply);
    auto frames = protocol::encode_reply(outgoing.reply);
    frames.insert(frames.begin(), protocol::frame_of(bytes_of(outgoing.client)));
    protocol::send(socket_, frames);
  }

  ServedDatasets datasets_;
  const protocol::Pong identity_;
  const std::size_t batch_memory_;
  Mailbox<Released> releases_;  // Declared before every member that may hold a ticket.
  Mailbox<Outgoing> replies_;
  zmq::context_t context_;
  zmq::socket_t socket_{context_, zmq::socket_type::router};
  std::optional<ZapAuthenticator> authenticator_;
  std::vector<Incoming> postponed_;
  Stopwatch since_retry_;
  Admission<Task> admission_;
  pipeline::Pipeline pipeline_;

  mutable std::mutex served_mutex_;
  protocol::Served served_;
};

Server::Server(const std::string& endpoint, ServedDatasets served,
               const pipeline::PipelineOptions& options,
               const std::optional<protocol::ServerKeys>& keys)
    : loop_(std::make_unique<Loop>(endpoint, std::move(served), options, keys)) {}

Server::~Server() = default;

std::string Server::endpoint() const { return loop_->endpoint(); }

protocol::Pong Server::pong() const { return loop_->pong(); }

void Server::run(const std::stop_token& stop) { loop_->run(stop); }

}  // namespace tarmill::loader::server
