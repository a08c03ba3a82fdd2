#pragma once

#include <memory>
#include <vector>

#include "common/reinforcement/set_mixture.h"
#include "loader/outputs/output.h"

namespace tarmill::loader::outputs {

using Outputs = std::vector<std::unique_ptr<const Output>>;

/// The outputs of a job, of which only the split, stages and outputs need be set. `sets` are the
/// reinforcement sets that it names, if any. Throws `UsageError` if an output is wrong.
[[nodiscard]] Outputs make_outputs(const batch::Job& job,
                                   std::shared_ptr<const reinforcement::SetMixture> sets = {});

/// What `outputs`, as in a job, read of each sample. Throws as `make_outputs` does.
[[nodiscard]] shards::Needs needs_of(const recipe::Value& outputs);

}  // namespace tarmill::loader::outputs
