#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "common/client/client.h"
#include "common/protocol/messages.h"

/// Where the processor time of some loaders goes.
namespace tarmill::loader::commands {

/// What one loader says of its work since it started.
struct LoaderTotals {
  batch::StageTimes stage_times;
  std::optional<protocol::Profile> profile;  // Empty if the loader is too old for one.
};
/// By endpoint.
using Totals = std::map<std::string, LoaderTotals>;

/// Asks the loaders, and leaves out those that do not answer within a few seconds.
[[nodiscard]] Totals ask_for_totals(const std::vector<std::string>& loaders,
                                    const client::ClientOptions& options);

/// The rate that one thread's time for each sample would allow, with any number of cores.
struct Ceiling {
  std::string thread;
  double samples_per_second = 0;
};

/// The ceiling of the thread that ran longest between two moments, in which it served `samples`.
[[nodiscard]] std::optional<Ceiling> ceiling_between(const ThreadTimes& before,
                                                     const ThreadTimes& after,
                                                     std::int64_t samples);

struct Costs {
  batch::StageTimes stage_times;
  std::optional<Ceiling> ceiling;  // The lowest of any one loader.
  std::int64_t decoded_images = 0;
  std::int64_t progressive_images = 0;
};

[[nodiscard]] Costs costs_between(const Totals& before, const Totals& after);

}  // namespace tarmill::loader::commands
