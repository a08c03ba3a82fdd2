#include "trainer/commands/reinforce.h"

#include "common/batch/data_config.h"
#include "common/recipe/recipe.h"
#include "common/recipe/yaml.h"
#include "trainer/config/train_config.h"
#include "trainer/reinforcement/sidecars.h"

namespace tarmill::trainer::commands {

ExitStatus ReinforceCommand::run() const {
  recipe::Value tree = recipe::RecipeArguments(recipe).load();
  // Replace the objective, so that the recipe that will train on the set can also make it.
  const recipe::Value* teachers = tree.find("objective.teachers");
  recipe::Value objective = recipe::parse_yaml("{name: kd}");
  objective.put("teachers", teachers == nullptr ? recipe::Value{} : *teachers);
  tree.put("objective", objective);
  (void)config::read_config(tree);
  (void)reinforcement::read_reinforce(recipe::Setting(tree).key("reinforce"));
  tree.put("data.val", {.kind = recipe::Value::Kind::list});
  // A set records the fingerprint of every shard, so the loader opens them all.
  tree.put("data.shuffle.shards", recipe::Value::scalar("all"));
  tree.put("data.counts", recipe::Value::scalar("false"));
  if (launch.loaders.empty()) (void)batch::read_data(recipe::Setting(tree), shards::Split::train);

  const launch::Outcome outcome =
      launch::launch(tree, {.task = launch::Assignment::Task::reinforce, .output = output}, launch,
                     launch.standalone());
  if (outcome.status != ExitStatus::done) return outcome.status;
  reinforcement::finish_set(output);
  fmt::print("wrote {}; train on it with objective.name=dr objective.sets={}\n", output, output);
  return ExitStatus::done;
}

}  // namespace tarmill::trainer::commands
