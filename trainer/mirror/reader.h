#pragma once

#include <optional>
#include <string>

#include "trainer/checkpoint/stored_model.h"
#include "trainer/checkpoint/task_schedule.h"
#include "trainer/metrics/history.h"

/// A mirror in place of a run folder, for commands that only read. The run may be going on.
namespace tarmill::trainer::mirror {

/// As `metrics::inspect_run`, where `run` may also name a mirror.
[[nodiscard]] metrics::History inspect_run(const std::string& run);

/// As `checkpoint::load_stored_model`, where `source` may also name a mirror. The result's `file`
/// is then a copy, which other processes can open for as long as this one lives.
[[nodiscard]] checkpoint::StoredModel load_stored_model(const config::WeightsSource& source);

/// The text of the mirror's `recipe.yaml`. Empty if the run has no mirror, or if that cannot be
/// read at the first try: the leader will meet the same error, and report it.
[[nodiscard]] std::optional<std::string> peek_at_recipe(const config::TrainConfig& config);
/// The clocks of the mirror's newest checkpoint. Empty as for `peek_at_recipe`.
[[nodiscard]] std::optional<checkpoint::TaskSchedule> peek_at_clocks(
    const config::TrainConfig& config);

}  // namespace tarmill::trainer::mirror
