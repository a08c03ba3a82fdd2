#include "loader/commands/costs.h"

#include <set>

#include "common/client/loader_set.h"

namespace tarmill::loader::commands {
namespace {

void add_difference(const protocol::Profile& then, const protocol::Profile& now, Costs& costs) {
  costs.decoded_images += now.decoded_images - then.decoded_images;
  costs.progressive_images += now.progressive_images - then.progressive_images;
  const auto ceiling = ceiling_between(then.threads, now.threads, now.samples - then.samples);
  if (ceiling &&
      (!costs.ceiling || ceiling->samples_per_second < costs.ceiling->samples_per_second))
    costs.ceiling = ceiling;
}

}  // namespace

Totals ask_for_totals(const std::vector<std::string>& loaders,
                      const client::ClientOptions& options) {
  constexpr double kLongestWait = 3;
  client::LoaderSet set(loaders, options);
  std::set<std::string> asked;
  Totals totals;
  for (const Stopwatch waited; waited.seconds() < kLongestWait; set.wait(5)) {
    (void)set.refresh();
    for (auto& [endpoint, link] : set.links()) {
      (void)link.poll();
      if (link.is_up() && asked.insert(endpoint).second)
        link.send({.body = protocol::AskProfile{}});
      const auto reply = link.receive();
      if (!reply) continue;
      totals[endpoint].stage_times = link.pong().stage_times;
      if (const auto* const profile = std::get_if<protocol::Profile>(&reply->body))
        totals[endpoint].profile = *profile;
    }
    if (!totals.empty() && totals.size() == set.links().size()) break;
  }
  return totals;
}

std::optional<Ceiling> ceiling_between(const ThreadTimes& before, const ThreadTimes& after,
                                       std::int64_t samples) {
  ThreadTime busiest;
  for (auto [id, time] : after) {
    if (const auto earlier = before.find(id); earlier != before.end())
      time.nanoseconds -= earlier->second.nanoseconds;
    if (time.nanoseconds > busiest.nanoseconds) busiest = time;
  }
  if (samples <= 0 || busiest.nanoseconds == 0) return std::nullopt;
  return Ceiling{.thread = busiest.name,
                 .samples_per_second =
                     1e9 * static_cast<double>(samples) / static_cast<double>(busiest.nanoseconds)};
}

Costs costs_between(const Totals& before, const Totals& after) {
  Costs costs;
  for (const auto& [endpoint, totals] : after) {
    const auto found = before.find(endpoint);
    if (found == before.end()) continue;
    const LoaderTotals& then = found->second;
    const LoaderTotals& now = totals;
    for (std::size_t part = 0; part < batch::StageTimes::kParts; ++part)
      costs.stage_times.nanoseconds[part] +=
          now.stage_times.nanoseconds[part] - then.stage_times.nanoseconds[part];
    if (now.profile && then.profile) add_difference(*then.profile, *now.profile, costs);
  }
  return costs;
}

}  // namespace tarmill::loader::commands
