#pragma once

#include <cstdint>
#include <string>

namespace tarmill {

struct SimulationResult {
  std::string violation;  // Empty if every promise was kept.
  int generations = 0;
  int disagreements = 0;  // Handovers at which survivors differed on the last step.
};

/// Runs the real `Membership` on every rank, over a modelled store, network, collective and disk,
/// through a schedule of faults drawn from `seed`: kills, freezes, hangs, leaves, joins,
/// partitions, lost and late messages, and restarts and freezes of the store. It checks that
///  - every committed state is the one that a calm run has at that step;
///  - a new generation redoes at most one step of the last, and the log doubles none;
///  - a generation that has lost the run folder does not train on beside its successor;
///  - once the faults end, all live ranks train in one generation again.
[[nodiscard]] SimulationResult simulate(std::int64_t seed, int ranks);

}  // namespace tarmill
