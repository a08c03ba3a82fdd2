#pragma once

#include "common/base/json.h"
#include "trainer/loop/evaluation.h"
#include "trainer/loop/replica.h"

namespace tarmill::trainer::loop {

/// The event fields `count`, `top1`, `top5`, `loss`, `confidence` and any `map`.
[[nodiscard]] Json fields_of(const Evaluation& evaluation);

/// The fields of a `report` event on the steps of `meter`, less those of `gather_step_times`.
[[nodiscard]] Json report_fields(const checkpoint::Meter& meter, Replica& replica);

/// The fields of an `eval` event.
[[nodiscard]] Json eval_fields(const Evaluation& evaluation, const std::optional<Evaluation>& ema,
                               Replica& replica);

}  // namespace tarmill::trainer::loop
