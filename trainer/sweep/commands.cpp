#include "trainer/sweep/commands.h"

#include <algorithm>

#include "common/base/text.h"
#include "common/recipe/quantity.h"
#include "trainer/sweep/sweep.h"

namespace tarmill {
namespace {

std::string quoted_for_shell(const std::string& word) {
  const auto is_plain = [](char c) { return is_alphanumeric(c) || is_among(c, "_-+=.,/:@%"); };
  if (!word.empty() && std::ranges::all_of(word, is_plain)) return word;
  return "'" + replaced(word, "'", R"('\'')") + "'";
}

struct SweepCommand {
  std::string file;
  Words overrides;
  SweepOptions options;
  bool dry_run = false;

  [[nodiscard]] ExitStatus run() const {
    const SweepPlan plan = plan_sweep(file, overrides);
    if (!dry_run) return run_sweep(plan, options);
    for (const Cell& cell : plan.cells) {
      std::string line = "tarmill";
      for (const std::string& word : train_arguments(cell, options))
        line += " " + quoted_for_shell(word);
      fmt::print("{}\n", line);
    }
    return ExitStatus::done;
  }
};

}  // namespace

void define_sweep_commands(Program& program) {
  const auto sweep = std::make_shared<SweepCommand>();
  CLI::App& command = program.command(
      "sweep", "Train each cell of a grid, and make one table of them",
      "sweeps/large-batch.yaml data.train=shards --ranks 2", [sweep] { return sweep->run(); });
  command.add_option("FILE", sweep->file, "A YAML file that names a recipe, and what to vary")
      ->required();
  command.add_option("KEYS", sweep->overrides,
                     "Any KEY=VALUE for every cell; run= is the sweep's folder");
  command.add_flag("--dry-run", sweep->dry_run, "Print each cell's command, and run none");
  command.add_option_function<std::string>(
      "--time-limit",
      [sweep](const std::string& text) {
        sweep->options.time_limit = parse_seconds(text);
        if (!sweep->options.time_limit) {
          throw UsageError("--time-limit {}: expected a time such as 23h50min.", text);
        }
      },
      "Of the whole sweep: then checkpoint, and stop with status 75");
  for (const char* flag : {"--ranks", "--threads", "--device", "--comms", "--loaders", "--keys",
                           "--loader-threads", "--loader-memory", "--allow-change"}) {
    const auto pass_on = [sweep, flag](const std::vector<std::string>& values) {
      for (const std::string& value : values) {
        sweep->options.flags.insert(sweep->options.flags.end(), {flag, value});
      }
    };
    command.add_option_function<std::vector<std::string>>(flag, pass_on)
        ->allow_extra_args(false)
        ->group("Passed to each tarmill train");
  }
}

}  // namespace tarmill
