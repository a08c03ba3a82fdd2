#pragma once

#include <optional>
#include <vector>

#include "common/batch/stream_config.h"
#include "trainer/config/weights_source.h"
#include "trainer/engine/engine_config.h"

namespace tarmill::trainer::config {

/// An entry of `objective.teachers`. An empty field is taken from the teacher's own run.
struct TeacherConfig {
  std::optional<WeightsSource> weights;
  std::optional<runners::ModelChoice> model;
  std::optional<image::Size> size;
  std::optional<augment::Normalization> normalization;
};

/// Reads the recipe's `model`, `quantize`, `optimizer` and the other keys that the engine needs.
[[nodiscard]] engine::EngineConfig read_engine(const recipe::Setting& recipe,
                                               const batch::StreamConfig& stream,
                                               const objectives::ObjectiveConfig& objective);

/// Weights of that name, to be reached as the recipe's `data` says.
[[nodiscard]] WeightsSource weights_named(const std::string& name, Which which,
                                          const recipe::Setting& recipe);

/// Reads a section's keys `weights` and `which`, and writes a path back in absolute form.
[[nodiscard]] std::optional<WeightsSource> read_weights_source(const recipe::Setting& section,
                                                               const recipe::Setting& recipe);

[[nodiscard]] std::vector<TeacherConfig> read_teachers(const recipe::Setting& recipe);

}  // namespace tarmill::trainer::config
