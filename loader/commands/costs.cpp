#include "loader/commands/costs.h"

#include <set>

#include "common/client/loader_set.h"

namespace tarmill::loader::commands {
namespace {

void add_difference(const LoaderTotals& before, const LoaderTotals& after, Costs& costs) {
  for (std::size_t part = 0; part < batch::StageTimes::kParts; ++part) {
    costs.stage_times.nanoseconds[part] +=
        after.stage_times.nanoseconds[part] - before.stage_times.nanoseconds[part];
  }
  if (!before.profile || !after.profile) return;
  const protocol::Profile& then = *before.profile;
  const protocol::Profile& now = *after.profile;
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
    if (const auto earlier = before.find(endpoint); earlier != before.end())
      add_difference(earlier->second, totals, costs);
  }
  return costs;
}

}  // namespace tarmill::loader::commands
