#include <unistd.h>

#include "common/batch/data_config.h"
#include "common/batch/labelled_batch.h"
#include "common/recipe/yaml.h"
#include "trainer/commands/prediction.h"

namespace tarmill::trainer::commands {
namespace {

// The weights' recipe, with all the shards of `patterns` as its one split. As `data.val`, a folder
// would stand only for its validation shards.
recipe::Value recipe_for_shards(const OpenedWeights& weights,
                                const std::vector<std::string>& patterns) {
  recipe::Value recipe = weights.recipe;
  shards::ShardFinder finder(
      batch::read_access(batch::data_section(recipe::Setting(recipe))).storage);
  recipe::Value names{.kind = recipe::Value::Kind::list};
  std::ranges::transform(finder.find(patterns, std::nullopt).shards,
                         std::back_inserter(names.children), recipe::Value::scalar);
  recipe.put("data.val", std::move(names));
  recipe.put("data.train", {});
  recipe.put("data.classes", recipe::Value::scalar("same"));
  // Images that keep their own sizes cannot share a batch.
  if (weights.config.engine.sizes.val.empty())
    recipe.put("batch", recipe::parse_yaml("{micro: 1}"));
  return recipe;
}

}  // namespace

ExitStatus predict_on_shards(const OpenedWeights& weights, const std::vector<std::string>& patterns,
                             loop::PredictionRequest request, const launch::LaunchOptions& options,
                             PredictionWriter& writer) {
  const launch::Placement placement = options.standalone();
  const batch::TrainerOutputs outputs{.has_label = false, .has_paths = true};
  launch::Assignment task{.task = launch::Assignment::Task::predict,
                          .outputs = recipe::to_yaml(outputs.value()),
                          .prediction = request};
  // The parts have no name in any folder, so they go with this process however that ends.
  std::vector<File> parts;
  for (int rank = 0; rank < placement.ranks; ++rank) {
    parts.push_back(scratch_file());
    task.parts.push_back(fmt::format("/proc/{}/fd/{}", getpid(), parts.back().descriptor()));
  }
  const launch::Outcome outcome =
      launch::launch(recipe_for_shards(weights, patterns), task, options, placement);
  if (outcome.status != ExitStatus::done) return outcome.status;
  for (const File& part : parts)
    loop::read_predictions(part, std::bind_front(&PredictionWriter::add, &writer));
  return ExitStatus::done;
}

}  // namespace tarmill::trainer::commands
