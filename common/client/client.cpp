#include "common/client/client.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <deque>
#include <utility>

#include "common/augment/chain.h"
#include "common/base/log.h"
#include "common/base/text.h"
#include "common/client/loader_assignment.h"
#include "common/client/loader_set.h"
#include "common/client/wanted_dataset.h"
#include "common/recipe/json_value.h"

namespace tarmill::client {
namespace {

class LoaderClient final : public batch::BatchSource {
 public:
  LoaderClient(const std::vector<std::string>& loaders, const ClientOptions& options)
      : loader_names_(fmt::to_string(fmt::join(loaders, ", "))),
        options_(options),
        loaders_(loaders, options) {}

  std::optional<shards::DatasetInfo> describe(shards::Split split, const recipe::Value& outputs,
                                              const std::stop_token& stop) override {
    signatures_[split] = 0;
    set_plan({.split = split, .outputs = outputs}, {.per_step = 0});
    const protocol::Describe question{
        .split = split, .outputs = outputs.is_null() ? "" : to_text(recipe::json_from(outputs))};
    open_.push_back({.request = {.id = ++last_id_, .body = question}});
    auto dataset = await<protocol::Description>(stop).dataset;
    if (!dataset) return dataset;
    signatures_[split] = dataset->shards_signature;
    // The loaders must agree, or the run's dataset would depend on which of them answered first.
    for (const auto& [endpoint, link] : loaders_.links()) {
      const std::uint64_t served = wanted_.identity_in(link.pong());
      if (link.is_up() && served != 0 && served != wanted_.identity_in(*dataset)) {
        throw UsageError(
            "the loaders differ in data.{}: {} has the dataset {}, and another has {}. "
            "Start all on the same shards.",
            name_of(split), endpoint, format_hash(served),
            format_hash(wanted_.identity_in(*dataset)));
      }
    }
    return dataset;
  }

  void set_plan(const batch::Job& job, batch::BatchPlan plan) override {
    // Reconnecting spares the loaders the old plan's requests, and the client their replies.
    for (auto& [endpoint, link] : loaders_.links()) withdraw_requests(link);
    open_.clear();
    wanted_ = WantedDataset(job, signatures_[job.split]);
    job_ = batch::encode_job(job);
    recipe::Value stages = job.stages;
    const std::vector<image::Size> sizes =
        augment::Chain(recipe::Setting(stages, "stages")).sizes();
    sample_bytes_ = job.outputs.is_null() && sizes.size() == 1 ? sizes.front().bytes() : 0;
    plan_ = plan;
    asked_ = 0;
    poll();
  }

  batch::Batch next(const std::stop_token& stop) override {
    auto batch = await<batch::Batch>(stop);
    poll();
    return batch;
  }

  bool has_next() override {
    poll();
    if (open_.empty()) return false;
    const auto& reply = open_.front().reply;
    return reply && std::holds_alternative<batch::Batch>(reply->body);
  }

 private:
  // One request, and what has become of it.
  struct Exchange {
    protocol::Request request;
    std::vector<std::string> sent_to;    // The loaders that are working on it, in the order asked.
    std::vector<std::string> failed_at;  // The loaders that sent an error reply.
    std::optional<protocol::Reply> reply;
  };

  // The loaders that the work is dealt among, and which of them can be asked now.
  struct Roster {
    std::vector<LoaderLink*> links;
    std::vector<bool> available;
  };

  // Calls `read` on each link, and names the loader if what it sent cannot be decoded.
  template <class Read>
  void for_each_link(const Read& read) {
    for (auto& [endpoint, link] : loaders_.links()) {
      try {
        read(link);
      } catch (const DataError& error) {
        throw DataError("{}: cannot use this loader: {}", endpoint, error.what());
      }
    }
  }

  // Receives replies, moves requests off loaders that are lost, and uses the free credits. Returns
  // whether any request was answered.
  bool poll() {
    for (const std::string& closed : loaders_.refresh()) forget_requests(closed);
    // All pongs are read first. After a long step every loader looks down until its pong is read,
    // and an error reply would then seem to have no other loader to go to.
    for_each_link([&](LoaderLink& link) {
      if (link.poll()) withdraw_requests(link);
    });
    bool answered = false;
    for_each_link([&](LoaderLink& link) {
      while (auto reply = link.receive()) answered = accept(link, *std::move(reply)) || answered;
    });
    for (auto& [endpoint, link] : loaders_.links()) {
      // The last loader is never given up: it may only be busy.
      if (!link.is_up() && !candidates({}).empty() && withdraw_requests(link)) {
        log::warning("the loader at {} does not answer. Asking the others.", endpoint);
      }
    }
    for (const int most = credits(); std::ssize(open_) < most && plan_.at(asked_).count > 0;) {
      open_.push_back(
          {.request = {.id = ++last_id_,
                       .body = protocol::Fetch{.micro_batch = plan_.at(asked_++), .job = job_}}});
    }
    for (Exchange& exchange : open_) {
      if (!exchange.reply && exchange.sent_to.empty()) send_to_another(exchange);
    }
    return answered;
  }

  // Records a reply, or after an error reply leaves the request to another loader if there is one.
  // Returns false for a reply that no request is waiting for.
  bool accept(LoaderLink& link, protocol::Reply reply) {
    const auto exchange =
        std::ranges::find(open_, reply.id, [](const Exchange& open) { return open.request.id; });
    if (exchange == open_.end() || exchange->reply) return false;
    if (auto* const error_reply = std::get_if<protocol::ErrorReply>(&reply.body)) {
      if (wanted_.is_too_new_for(link.pong())) {
        error_reply->message =
            fmt::format("{}: this loader is too old for outputs and padding=False. Upgrade it.",
                        link.endpoint());
      }
      std::erase(exchange->sent_to, link.endpoint());
      exchange->failed_at.push_back(link.endpoint());
      if (!candidates(exchange->failed_at).empty()) {
        // Perhaps only this loader's storage has failed.
        if (link.is_backed_off()) return true;
        log::warning("the loader at {} failed: {}", link.endpoint(), error_reply->message);
        link.back_off();
        return true;
      }
    }
    exchange->reply = std::move(reply);
    if (exchange->sent_to.size() > 1 && exchange->sent_to.front() != link.endpoint()) {
      LoaderLink& overtaken = loaders_.links().at(exchange->sent_to.front());
      overtaken.back_off();
      withdraw_requests(overtaken);
    }
    exchange->sent_to.clear();
    return true;
  }

  // The loaders to ask: those that are up and not `excluded`, from the best tier that has any. Tier
  // 0 has the dataset, tier 1 has it but is backed off, and tier 2 lacks it.
  std::vector<LoaderLink*> candidates(const std::vector<std::string>& excluded) {
    std::array<std::vector<LoaderLink*>, 3> tiers;
    bool all_wrong = true;
    for (auto& [endpoint, link] : loaders_.links()) {
      const bool has_dataset = wanted_.is_served_by(link.pong());
      all_wrong = all_wrong && !has_dataset && (link.is_up() || wanted_.is_any());
      if (!link.is_up() || std::ranges::find(excluded, endpoint) != excluded.end()) continue;
      tiers[has_dataset ? static_cast<std::size_t>(link.is_backed_off()) : 2].push_back(&link);
    }
    // A loader with another dataset is asked only so that its error reply explains the mismatch.
    if (all_wrong) return tiers[2];
    return tiers[0].empty() ? tiers[1] : tiers[0];
  }

  // A loader that may soon be back keeps its place, since a new deal moves the work of all.
  Roster roster_with(const std::vector<LoaderLink*>& available) {
    Roster roster;
    for (auto& [endpoint, link] : loaders_.links()) {
      const bool is_available = std::ranges::find(available, &link) != available.end();
      const bool may_have_dataset = link.pong().instance == 0 || wanted_.is_served_by(link.pong());
      if (!is_available && (link.is_gone() || !may_have_dataset)) continue;
      roster.links.push_back(&link);
      roster.available.push_back(is_available);
    }
    return roster;
  }

  // Sends the request to a loader that neither has it nor has failed it, if there is one.
  void send_to_another(Exchange& exchange) {
    std::vector<std::string> excluded = exchange.failed_at;
    excluded.insert(excluded.end(), exchange.sent_to.begin(), exchange.sent_to.end());
    const auto links = candidates(excluded);
    if (links.empty()) return;
    protocol::Request request = exchange.request;
    LoaderLink* link = links.front();
    if (auto* const fetch = std::get_if<protocol::Fetch>(&request.body)) {
      const Roster roster = roster_with(links);
      const auto assigned = LoaderAssignment(plan_, roster.available).assign(fetch->micro_batch);
      link = roster.links[assigned.loader];
      fetch->micro_batch = assigned.request;
      // A second loader serves only this micro-batch, so it should prefetch nothing.
      if (!excluded.empty()) fetch->micro_batch.following = 0;
    }
    link->send(request, sample_bytes_);
    exchange.sent_to.push_back(link->endpoint());
  }

  int credits() {
    constexpr int kMaxCredits = 128;
    const auto links = candidates({});
    const LoaderAssignment assignment(
        plan_, links.empty() ? std::vector{true} : roster_with(links).available);
    return std::min(options_.credits * assignment.busy_loaders(), kMaxCredits);
  }

  // Takes all open requests away from a loader, so that `poll` sends them again. Returns whether
  // the loader had any.
  bool withdraw_requests(LoaderLink& link) {
    const bool had_any = forget_requests(link.endpoint());
    if (had_any) link.reconnect();
    return had_any;
  }

  bool forget_requests(const std::string& endpoint) {
    std::size_t forgotten = 0;
    for (Exchange& exchange : open_) forgotten += std::erase(exchange.sent_to, endpoint);
    return forgotten > 0;
  }

  void throw_if_all_reject() {
    const auto& links = loaders_.links();
    if (links.empty() ||
        !std::ranges::all_of(links, [](const auto& entry) { return entry.second.rejects_us(); }))
      return;
    throw UsageError(
        "{}: the loader does not admit this client. Give both the same --keys folder, "
        "or neither.",
        loader_names_);
  }

  void wait_for_oldest(const std::stop_token& stop) {
    constexpr double kLongestTimeout = 600;
    double timeout = options_.timeout_seconds;
    const Stopwatch waited;
    Stopwatch silence;
    while (!open_.at(0).reply) {
      if (stop.stop_requested()) throw Cancelled();
      loaders_.wait(20);
      if (poll()) silence.restart();
      Exchange& oldest = open_.front();
      if (oldest.sent_to.size() == 1 && waited.seconds() > 0.25 + 4 * usual_wait_)
        send_to_another(oldest);
      throw_if_all_reject();
      if (silence.seconds() > timeout) {
        log::warning("no batch has come from {} for {}. Asking again.", loader_names_,
                     format_duration(timeout));
        for (auto& [endpoint, link] : loaders_.links()) withdraw_requests(link);
        oldest.failed_at.clear();
        timeout = std::max(timeout, std::min(2 * timeout, kLongestTimeout));
        silence.restart();
      }
    }
    usual_wait_ += (std::min(waited.seconds(), 0.25 + 4 * usual_wait_) - usual_wait_) / 16;
  }

  template <class Answer>
  Answer await(const std::stop_token& stop) {
    wait_for_oldest(stop);
    auto body = std::move(open_.front().reply).value_or(protocol::Reply{}).body;
    open_.pop_front();
    if (const auto* error_reply = std::get_if<protocol::ErrorReply>(&body))
      throw Error(error_reply->status, error_reply->message);
    auto* answer = std::get_if<Answer>(&body);
    if (answer == nullptr)
      throw DataError("{}: a loader answered another question.", loader_names_);
    return std::move(*answer);
  }

  const std::string loader_names_;
  const ClientOptions options_;
  LoaderSet loaders_;

  shards::PerSplit<std::uint64_t> signatures_;  // From the latest descriptions.
  WantedDataset wanted_;
  std::string job_;
  std::size_t sample_bytes_ = 0;  // One sample's images, for shared memory; 0 if not known.
  batch::BatchPlan plan_{.per_step = 0};
  std::int64_t asked_ = 0;     // How many of the plan's micro-batches have been requested.
  std::deque<Exchange> open_;  // Oldest first.
  std::uint64_t last_id_ = 0;
  double usual_wait_ = 0;  // A request that waits far longer also goes to a second loader.
};

}  // namespace

std::unique_ptr<batch::BatchSource> connect_to_loaders(const std::vector<std::string>& loaders,
                                                       const ClientOptions& options) {
  return std::make_unique<LoaderClient>(loaders, options);
}

}  // namespace tarmill::client
