#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "common/image/image.h"
#include "common/recipe/setting.h"

namespace tarmill::trainer::runners {
class Ensemble;
}

namespace tarmill::trainer::objectives {

class Objective;

struct ObjectiveConfig {
  /// Builds the objective. `teachers` may be empty, and must outlive the result.
  std::function<std::shared_ptr<Objective>(int classes, runners::Ensemble& teachers)> make;
  /// The names of `Losses::metrics`, which become fields of the `report` event. At most four.
  std::vector<std::string> metrics;
  /// The key that makes the loss other than a cross-entropy, which is all that a compiled step
  /// computes. Empty if `Loss::soft_targets` serves.
  std::string key_beyond_cross_entropy = "name";
  bool takes_label_lists = false;
  bool has_teachers = false;
  bool validates_teachers = false;
  bool has_stored_targets = false;
  std::optional<image::Size> student_size;  // Set if training batches are resized for the student.
  std::string warning;                      // Shown to the user, unless empty.
};

/// Reads a student's or a teacher's input size: one number, [height, width], or null for none.
[[nodiscard]] std::optional<image::Size> read_input_size(const recipe::Setting& setting);

[[nodiscard]] ObjectiveConfig read_objective(const recipe::Setting& section);

}  // namespace tarmill::trainer::objectives
