#pragma once

#include <functional>
#include <optional>

#include "trainer/engine/classifier.h"
#include "trainer/engine/scores.h"
#include "trainer/loop/contribution.h"

namespace tarmill::trainer::loop {

/// Scores the first `count` samples of `job`, each exactly once, in micro-batches that the ranks
/// share. After each round of micro-batches, `reduce` all-reduces the stats and returns whether to
/// go on. Returns nothing if the evaluation was cut short.
[[nodiscard]] std::optional<engine::Scores> evaluate(
    engine::Classifier& classifier, distributed::Group& group, batch::BatchSource& source,
    const batch::Job& job, std::int64_t count, int micro, int classes,
    const std::function<bool(Contribution&)>& reduce);

}  // namespace tarmill::trainer::loop
