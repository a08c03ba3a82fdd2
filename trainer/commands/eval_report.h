#pragma once

#include "trainer/commands/opened_weights.h"
#include "trainer/loop/breakdown.h"

/// What `tarmill eval` shows of a breakdown.
namespace tarmill::trainer::commands {

/// The fields that `--per-class` adds. `precisions` is empty unless the samples have lists of
/// labels.
[[nodiscard]] Json scores_by_class(const loop::Breakdown& breakdown, const Json& precisions,
                                   const OpenedWeights& weights);
void print_scores_by_class(const Json& fields);

void write_mistakes(const loop::Breakdown& breakdown, const OpenedWeights& weights,
                    const Path& csv);

}  // namespace tarmill::trainer::commands
