#pragma once

#include <string>
#include <vector>

#include "trainer/commands/prediction_writer.h"
#include "trainer/launch/launch.h"

/// The two ways of `tarmill predict`, each of which gives `writer` the predictions in order.
namespace tarmill::trainer::commands {

/// Whether `words` name shards, and not images. Throws `UsageError` if they name both.
[[nodiscard]] bool names_shards(const std::vector<std::string>& words);

/// Decodes image files and folders of them in this process.
void predict_on_files(const OpenedWeights& weights, const std::vector<std::string>& paths,
                      loop::PredictionRequest request, const launch::LaunchOptions& options,
                      bool turns_upright, PredictionWriter& writer);

/// Starts a loader and ranks. `writer` gets nothing unless they all succeed.
[[nodiscard]] ExitStatus predict_on_shards(const OpenedWeights& weights,
                                           const std::vector<std::string>& patterns,
                                           loop::PredictionRequest request,
                                           const launch::LaunchOptions& options,
                                           PredictionWriter& writer);

}  // namespace tarmill::trainer::commands
