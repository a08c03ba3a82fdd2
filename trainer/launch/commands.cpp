#include "trainer/launch/commands.h"

#include <csignal>

#include "common/base/json.h"
#include "common/base/log.h"
#include "common/base/stop_signals.h"
#include "common/base/system.h"
#include "common/base/text.h"
#include "common/recipe/recipe.h"
#include "common/recipe/yaml.h"
#include "common/stream/data_settings.h"
#include "trainer/run/checkpoint_shelf.h"

namespace tarmill {
namespace {

// Key by key, where `Value::put` would replace a whole section.
void lay_over(Value& base, const Value& top, const std::string& prefix = "") {
  for (const Value& entry : top.children) {
    const Value* under = base.find(prefix + entry.key);
    if (entry.kind == Value::Kind::map && under != nullptr && under->kind == Value::Kind::map) {
      lay_over(base, entry, prefix + entry.key + ".");
    } else {
      base.put(prefix + entry.key, entry);
    }
  }
}

// The checkpoint's recipe, under the file's, under the command line's.
Value recipe_for_eval(const Checkpoint& checkpoint, const RecipeArguments& arguments) {
  const Value trained = parse_yaml(checkpoint.progress.contract.recipe, "the run's recipe");
  Value recipe = trained;
  const Value given = arguments.load();
  recipe.put("eval.samples", Value::scalar("all"));
  if (given.find("data.train") != nullptr) recipe.put("data.val", {});  // Its folder may have one.
  lay_over(recipe, arguments.file());
  arguments.apply_overrides(recipe);
  (void)read_settings(recipe);
  if (const Value* classes = trained.find("model.classes")) {
    Setting(recipe).key("model").key("classes").resolve_auto(classes->text);
  }
  return recipe;
}

}  // namespace

ExitStatus TrainCommand::run() const {
  const RecipeArguments arguments(recipe);
  Value tree = arguments.file();
  classic.apply(tree);
  arguments.apply_overrides(tree);
  (void)read_settings(tree);
  if (launch.loaders.empty()) (void)read_data(Setting(tree), Split::train);
  for (const std::string& key : allowed_changes) {
    if (tree.find(key) == nullptr && key != "threads" && key != "device") {
      throw UsageError("--allow-change {}: the recipe has no such key.", key);
    }
  }
  const std::string origin = from.empty() ? "" : std::filesystem::absolute(from).lexically_normal();
  LaunchOptions options = launch;
  options.loader_threads =
      std::max({launch.loader_threads, classic.nworkers, classic.ntest_workers});
  return tarmill::launch(tree, {.from = origin, .allowed_changes = allowed_changes}, options,
                         find_placement(launch.placement, environment))
      .status;
}

ExitStatus EvalCommand::run() const {
  const RecipeArguments arguments(recipe);
  Path file = weights;
  Value tree;
  {
    const Checkpoint checkpoint = load_checkpoint(file);
    // Every rank must load the same one, though the run may be writing more.
    if (is_folder(file)) file = CheckpointShelf(file).path(checkpoint.progress.agenda.samples);
    tree = recipe_for_eval(checkpoint, arguments);
  }
  if (launch.loaders.empty()) (void)read_data(Setting(tree), Split::val);
  tree.put("data.train", {});

  const int ranks = launch.placement.ranks;
  const Outcome outcome =
      tarmill::launch(tree, {.weights = file}, launch, {.ranks = ranks, .declared = ranks});
  if (outcome.result.empty()) return outcome.status;
  if (json) {
    fmt::print("{}\n", outcome.result);
  } else {
    const Json scores = Json::parse(outcome.result);
    for (const auto& [name, value] : scores.items()) {
      fmt::print(
          "{:9}{}\n", name,
          value.is_number_float() ? fmt::format("{:.4f}", value.get<double>()) : value.dump());
    }
  }
  return ExitStatus::done;
}

ExitStatus CoordinatorCommand::run() const {
  (void)std::signal(SIGPIPE, SIG_IGN);
  stop_signals::watch();
  HostPort where = HostPort::parse(bind);
  where.host = address_of(where.host);
  Listener listener(where);
  const std::string address = listener.address().text();
  const auto store = serve_store(std::move(listener));
  log::info("coordinating at {}", address);
  while (sleep_for(3600, stop_signals::token())) {
  }
  return ExitStatus::done;
}

}  // namespace tarmill
