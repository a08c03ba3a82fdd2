#pragma once

#include <array>
#include <optional>
#include <string>
#include <vector>

#include "trainer/lease/liveness.h"
#include "trainer/metrics/measures.h"

namespace tarmill::trainer::metrics {

struct Point {
  double place = 0;  // The samples seen, until a chart moves the point to its own axis.
  double value = 0;
};

/// A checkpoint or a change of members, to be marked on a run's charts.
struct ChartMarker {
  enum class Kind : std::uint8_t { checkpoint, membership };

  Kind kind;
  std::int64_t samples = 0;
  std::string text;
};

/// A summary of a run's standing events.
struct History {
  Path run;
  std::int64_t samples = 0;
  double latest_time = 0;
  std::int64_t bad_samples = 0;

  /// The latest event of each kind. A later `start` clears `finish`.
  std::optional<Event> report, eval, checkpoint, members, finish;
  std::optional<Event> best_eval;
  /// The latest `error` or `wait` event, unless the run has since recovered from it.
  std::optional<Event> trouble;
  lease::Liveness liveness = lease::Liveness::released;

  std::array<std::vector<Point>, kMeasures.size()> curves;  // One for each of `kMeasures`.
  std::vector<ChartMarker> markers;

  std::optional<double> epoch;  // The samples in an epoch, if an event tells.
  /// The seconds that the run had trained at its events, without the gaps before its starts.
  std::vector<Point> seconds;
};

/// Reads only the events, and leaves `liveness` at its default.
[[nodiscard]] History read_history(const Path& run);
[[nodiscard]] History read_history(const Path& run, const File& events);
/// Reads the events and the lease. Watching the lease may take a few seconds.
[[nodiscard]] History inspect_run(const Path& run);

}  // namespace tarmill::trainer::metrics
