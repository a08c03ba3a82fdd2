#pragma once

#include <memory>

#include "common/reinforcement/set_mixture.h"
#include "loader/outputs/output.h"

/// The outputs of dataset reinforcement, each of which stands in for the default image.
namespace tarmill::loader::outputs {

[[nodiscard]] inline Output::Description default_image_description() {
  return {
      .name = "image", .field = std::string(batch::Batch::kImages), .form = batch::Form::images};
}

/// Replays stored views, and adds the teacher's targets. Throws `UsageError` unless the job's
/// stages give the size of the stored views.
[[nodiscard]] std::unique_ptr<Output> make_replay_output(
    const batch::Job& job, std::shared_ptr<const reinforcement::SetMixture> sets);

/// Makes new views, and adds their records, source sizes and keys.
[[nodiscard]] std::unique_ptr<Output> make_new_views_output(const batch::Job& job);

}  // namespace tarmill::loader::outputs
