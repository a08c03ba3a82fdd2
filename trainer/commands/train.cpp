#include "trainer/commands/train.h"

#include <algorithm>

#include "common/base/log_prefix.h"
#include "common/base/system.h"
#include "common/batch/data_config.h"
#include "common/recipe/recipe.h"
#include "common/recipe/yaml.h"
#include "common/storage/output_path.h"
#include "trainer/checkpoint/checkpoint.h"
#include "trainer/checkpoint/weights_description.h"
#include "trainer/config/train_config.h"
#include "trainer/metrics/failure_event.h"
#include "trainer/metrics/live_report.h"
#include "trainer/mirror/failure_upload.h"
#include "trainer/mirror/reader.h"

namespace tarmill::trainer::commands {
namespace {

std::optional<std::string> saved_recipe(const config::TrainConfig& config) {
  const Path file = config.run / recipe::kSavedRecipeName;
  if (!path_exists(file)) return mirror::peek_at_recipe(config);
  return std::string(text_of(File::for_reading(file).read_all(recipe::kMaxRecipeBytes)));
}

// A run keeps the settings that decide which samples it has, and its loader needs them before any
// checkpoint is read. Each comes with the value for a saved recipe that is older than the key.
constexpr auto kInheritedKeys = std::to_array<std::pair<const char*, const char*>>(
    {{"data.fields.rules", "1"}, {"data.counts", "false"}});

void inherit_numbering(recipe::Value& recipe, const config::TrainConfig& config) {
  try {
    const auto text = saved_recipe(config);
    if (!text) return;
    const recipe::Value saved = recipe::parse_yaml(*text);
    for (const auto& [key, in_older_run] : kInheritedKeys) {
      const recipe::Value* const earlier = saved.find(key);
      if (recipe.find(key)->text == "auto")
        recipe.put(key, recipe::Value::scalar(earlier != nullptr ? earlier->text : in_older_run));
    }
  } catch (const Error&) {
    return;  // The checkpoint's fingerprint still guards the samples.
  }
}

// What `model.weights` say of their use. A run or a checkpoint says nothing here: a recipe that
// starts from one has always had the usual defaults.
std::optional<recipe::Value> recipe_of_first_weights(const config::TrainConfig& config,
                                                     const config::WeightsSource& source) {
  try {
    if (!source.is_on_hub() && (is_folder(source.path) || checkpoint::is_checkpoint(source.path)))
      return std::nullopt;
    return checkpoint::describe_weights(source).recipe;
  } catch (const Error&) {
    // A run that has begun has no more need of them.
    if (const auto text = saved_recipe(config)) return recipe::parse_yaml(*text);
    if (source.is_on_hub()) throw;
    return std::nullopt;  // The leader will meet the same error, and report it.
  }
}

void inherit_from_first_weights(recipe::Value& recipe) {
  recipe::Value provisional = recipe;
  const config::TrainConfig config = config::read_config(provisional);
  const auto described =
      config.first_weights ? recipe_of_first_weights(config, *config.first_weights) : std::nullopt;
  if (!described) return;
  for (const char* key : checkpoint::kKeysOfMeaning) {
    const recipe::Value* const value = described->find(key);
    if (value != nullptr && recipe.find(key) == nullptr) recipe.put(key, *value);
  }
}

}  // namespace

ExitStatus TrainCommand::run() const {
  const launch::Placement placement =
      launch::find_placement(launch.placement, environment, launch.default_ranks());
  log::set_process_name(placement.name());
  const recipe::RecipeArguments arguments(recipe);
  recipe::Value tree = arguments.file();
  classic.apply(tree);
  arguments.apply_overrides(tree);
  if (which) tree.put("model.which", recipe::Value::scalar(*which));
  inherit_from_first_weights(tree);
  const config::TrainConfig config = config::read_config(tree);
  (void)storage::output_path("run", config.run);
  inherit_numbering(tree, config);
  if (launch.loaders.empty()) {
    const recipe::Setting root(tree);
    batch::DataConfig data = batch::read_data(root, shards::Split::train);
    batch::adopt_label_lists(root, data, shards::Split::train);
  }
  for (const std::string& key : allowed_changes) {
    if (tree.find(key) == nullptr && key != "threads" && key != "device") {
      throw UsageError("--allow-change {}: the recipe has no such key.", key);
    }
  }
  const std::string origin = from.empty() ? "" : std::filesystem::absolute(from).lexically_normal();
  launch::LaunchOptions options = launch;
  options.loader_threads =
      std::max({launch.loader_threads, classic.nworkers, classic.ntest_workers});
  const std::string model = Path(config.engine.model.choice.name).stem();
  const launch::Assignment task{.from = origin,
                                .allowed_changes = allowed_changes,
                                .save_prefix = save_prefix.value_or(classic.selected ? model : "")};
  std::optional<metrics::LiveReport> live;
  if (show && placement.first_order == 0) live.emplace(config.run);
  const launch::Outcome outcome = launch::launch(tree, task, options, placement);
  const std::string reason = outcome.message.empty()
                                 ? "the loader could not start, and its log says why."
                                 : outcome.message;
  if (metrics::record_failure(config.run, outcome.status, reason)) mirror::upload_failure(config);
  return outcome.status;
}

}  // namespace tarmill::trainer::commands
