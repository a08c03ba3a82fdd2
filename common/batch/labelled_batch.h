#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "common/batch/batch.h"
#include "common/recipe/value.h"

/// The named outputs by which a trainer asks for other things than an image and one label.
namespace tarmill::batch {

struct TrainerOutputs {
  bool has_label = true;
  std::string label_lists;  // `data.fields.labels`, which replaces the label. Empty for none.
  bool has_paths = false;

  /// The value of `data.outputs`. It always has the image and the key.
  [[nodiscard]] recipe::Value value() const;
};

/// Gives a batch of `TrainerOutputs` the fields `kImages`, and `kLabels` or `kLabelLists`. Any
/// other batch stays as it is. Throws `UsageError` for a list that is not of labels below
/// `classes`.
[[nodiscard]] Batch as_labelled(Batch batch, int classes);

/// The output `key` or `path` of each sample.
[[nodiscard]] std::vector<std::string> texts_in(const Batch& batch, std::string_view output);

}  // namespace tarmill::batch
